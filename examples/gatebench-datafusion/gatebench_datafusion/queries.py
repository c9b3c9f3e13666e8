"""Apache DataFusion for the queries suite: a user's tables as Parquet files."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import datafusion
import pyarrow as pa
import pyarrow.parquet as pq

from gatebench.core.errors import GatebenchError
from gatebench.queries.data.arrow import arrow_schema
from gatebench.queries.data.schema import Table
from gatebench.queries.engines.base import Call, Parameters, QueryEngine
from gatebench.queries.engines.layout import identifier
from gatebench.queries.engines.statements import used_parameters


class DataFusion(QueryEngine):
    errors = (Exception,)  # Its driver has no exception class of its own.
    loading = "Parquet files, which each connection reads into memory; no indexes"

    def create(self) -> None:
        for file in self.site.folder.glob("*.parquet"):
            file.unlink()

    def connect(self, timeout_s: float) -> None:
        # DataFusion has no timeout. gatebench kills this process when a call overruns.
        if self.site.settings:
            raise GatebenchError("this adapter takes no `settings`; remove them")
        self.db = datafusion.SessionContext()
        # Loading needs no SQL, so no statement ever has to write.
        reads = datafusion.SQLOptions().with_allow_ddl(False).with_allow_dml(False)
        self.options = reads.with_allow_statements(False)

    def close(self) -> None:
        del self.db

    def version(self) -> str:
        return f"DataFusion {datafusion.__version__}"

    def load(self, folder: Path) -> None:
        for table in self.tables:
            shutil.copyfile(table.parquet(folder), table.parquet(self.site.folder))

    def prepare(self) -> str:
        for table in self.tables:
            if not self.db.table_exist(_name(table)):
                with pq.ParquetFile(table.parquet(self.site.folder)) as file:
                    rows = file.read().cast(arrow_schema(table))
                # DataFusion reads an unquoted name in lower case.
                lowered = rows.rename_columns([name.lower() for name in rows.column_names])
                self.db.from_arrow(lowered, _name(table))
        return "reading the files into memory"

    def read_back(self, table: Table) -> Iterable[pa.RecordBatch]:
        self.prepare()
        for batch in self.db.table(_name(table)).execute_stream():
            yield pa.record_batch(batch.to_pyarrow().columns, schema=arrow_schema(table))

    def bind(self, statement: str, parameters: Parameters) -> Call:
        values = _scalars(statement, parameters)
        return lambda: [
            row for batch in self._plan(statement, values).collect() for row in _rows(batch)
        ]

    def stream(self, statement: str, parameters: Parameters) -> Iterator[Sequence[Any]]:
        plan = self._plan(statement, _scalars(statement, parameters))
        yield plan.schema().names
        for batch in plan.execute_stream():
            yield from _rows(batch.to_pyarrow())

    def _plan(self, statement: str, values: dict[str, pa.Scalar]) -> datafusion.DataFrame:
        return self.db.sql(statement, self.options, param_values=values)


def _name(table: Table) -> str:
    return identifier(table.name.lower())


def _scalars(statement: str, parameters: Parameters) -> dict[str, pa.Scalar]:
    used = used_parameters(statement, "sql", parameters)
    return {name: pa.scalar(value) for name, value in used.items()}


def _rows(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in batch.columns), strict=True)
