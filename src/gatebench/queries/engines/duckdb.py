"""DuckDB."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from gatebench.engines.duckdb import DuckDbAdapter
from gatebench.queries.data.arrow import BATCH_ROWS, arrow_schema
from gatebench.queries.data.schema import Column, Table
from gatebench.queries.engines.base import Call, Parameters, QueryEngine
from gatebench.queries.engines.layout import create_index, identifier, secondary_indexes
from gatebench.queries.engines.statements import (
    functions_called,
    refusal,
    tokens_of_one_query,
    used_parameters,
)

_TYPES = {
    "integer": "BIGINT",
    "float": "DOUBLE",
    "text": "VARCHAR",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
}

# DuckDB would keep all that it loads in memory. An index must fit there while it is built.
_LOADING_BYTES = 700_000_000
_INDEX_BYTES_A_ROW = 70

# A database that is opened read-only would still read and write other files. The settings that
# stay open are those that every connection makes.
_SEAL = """
SET enable_external_access = false;
SET allowed_configs = ['enable_progress_bar', 'max_execution_time', 'TimeZone'];
SET lock_configuration = true"""

# These change the connection or the engine from inside a SELECT, whatever is locked.
_WITH_EFFECTS = {
    *("enable_logging", "disable_logging", "enable_profiling", "disable_profiling"),
    *("truncate_duckdb_logs", "write_log", "checkpoint", "force_checkpoint", "setseed", "query"),
}


class DuckDb(DuckDbAdapter, QueryEngine):
    errors = (duckdb.Error, UnicodeError)
    store_name = "tables.duckdb"
    loading = (
        "CREATE TABLE AS from Parquet, in the file's order; ART indexes on keys, both ends of a "
        "relationship and `indexes`, except of lists, which DuckDB cannot index; ANALYZE"
    )

    def connect(self, timeout_s: float) -> None:
        super().connect(timeout_s)
        self.db.execute("SET TimeZone = 'UTC'")
        # The connections of one process share an engine, which the first has sealed.
        if self.read_only and not self._setting("lock_configuration"):
            if "temp_directory" not in self.site.settings:
                # Processes that spilled into one folder would overwrite each other's files.
                self.db.execute("SET temp_directory = ?", [f"{self.store}.tmp-{os.getpid()}"])
            self.db.execute(_SEAL)

    def load(self, folder: Path) -> None:
        self._bound_memory()
        for table in self.tables:
            columns = ", ".join(
                f"#{place}::{_type_of(column)} AS {identifier(column.name)}"
                for place, column in enumerate(table.columns, 1)
            )
            self.db.execute(
                f"CREATE TABLE {identifier(table.name)} AS "
                f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false)",
                [glob.escape(str(table.parquet(folder)))],
            )
            for index in [*([(table.key,)] if table.key else []), *secondary_indexes(table)]:
                if not any(table.column(name).is_list for name in index):
                    self.db.execute(create_index(table, index))
        self.db.execute("ANALYZE")
        self.db.execute("CHECKPOINT")

    def read_back(self, table: Table) -> Iterable[pa.RecordBatch]:
        rows = self.db.sql(f"SELECT * FROM {identifier(table.name)}")
        for batch in rows.to_arrow_reader(BATCH_ROWS):
            yield batch.cast(arrow_schema(table))

    def bind(self, statement: str, parameters: Parameters) -> Call:
        execute, values = self.db.execute, used_parameters(statement, "sql", parameters) or None
        return lambda: execute(statement, values).fetchall()

    def stream(self, statement: str, parameters: Parameters) -> Iterator[Sequence[Any]]:
        tokens = tokens_of_one_query(statement, "sql")
        if effects := functions_called(tokens) & _WITH_EFFECTS:
            raise refusal(f"this calls {min(effects)}")
        # A PIVOT is parsed as the creation of a temporary type, and then a query.
        kind = self.db.extract_statements(statement)[-1].type
        if kind != duckdb.StatementType.SELECT:
            raise refusal(f"this is a statement of the kind {kind.name}")
        reply = self.db.execute(statement, used_parameters(statement, "sql", parameters) or None)
        yield [column[0] for column in reply.description]
        while rows := reply.fetchmany(2048):
            yield from rows

    def plain(self, value: Any) -> Any:
        return list(value) if isinstance(value, tuple) else value

    def _configuration(self) -> dict[str, Any]:
        # Else a misspelt table could be taken for one of this module's variables.
        return super()._configuration() | {"python_enable_replacements": False}

    def _bound_memory(self) -> None:
        """It lasts as long as the connection, so it covers the read-back too."""
        if not self.site.settings.keys() & {"memory_limit", "max_memory"}:
            rows = max((table.rows for table in self.tables), default=0)
            limit = max(_LOADING_BYTES, rows * _INDEX_BYTES_A_ROW)
            self.db.execute(f"SET memory_limit = '{limit}B'")

    def _setting(self, name: str) -> Any:
        return self.db.execute("SELECT current_setting(?)", [name]).fetchall()[0][0]


def _type_of(column: Column) -> str:
    element = _TYPES.get(column.kind) or f"DECIMAL({column.precision}, {column.scale})"
    return element + "[]" * column.is_list
