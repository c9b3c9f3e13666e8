"""DuckDB."""

import glob
import os
import shutil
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

# DuckDB would keep all that it loads in memory. But an index must fit there while it is built, so
# a step that runs out is tried again with the next limit, and at last with DuckDB's own.
_LOADING_LIMITS = ("700MB", "1150MB")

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

    def create(self) -> None:
        super().create()
        for spilled in self.site.folder.glob(f"{self.store_name}.tmp*"):
            shutil.rmtree(spilled)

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
        is_chosen = self.site.settings.keys() & {"memory_limit", "max_memory"}
        self._limits = [*(() if is_chosen else _LOADING_LIMITS), self._setting("memory_limit")]
        for table in self.tables:
            columns = ", ".join(
                f"#{place}::{_type_of(column)} AS {identifier(column.name)}"
                for place, column in enumerate(table.columns, 1)
            )
            self._within_limit(
                f"CREATE TABLE {identifier(table.name)} AS "
                f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false)",
                [glob.escape(str(table.parquet(folder)))],
            )
            for index in [*([(table.key,)] if table.key else []), *secondary_indexes(table)]:
                if not any(table.column(name).is_list for name in index):
                    self._within_limit(create_index(table, index))
        self._within_limit("ANALYZE")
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
        kind = self.db.extract_statements(statement)[-1].type
        # A PIVOT that finds its own columns is parsed as a temporary type, and then a query.
        is_pivot = any(token.code == "PIVOT" for token in tokens) and kind.name == "MULTI"
        if kind != duckdb.StatementType.SELECT and not is_pivot:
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

    def _within_limit(self, statement: str, values: Sequence[str] = ()) -> None:
        """The limit lasts as long as the connection, so it covers the read-back too."""
        while True:
            self.db.execute("SET memory_limit = ?", self._limits[:1])
            try:
                self.db.execute(statement, values)
                return
            except duckdb.OutOfMemoryException:
                del self._limits[0]
                if not self._limits:
                    raise

    def _setting(self, name: str) -> Any:
        return self.db.execute("SELECT current_setting(?)", [name]).fetchall()[0][0]


def _type_of(column: Column) -> str:
    element = _TYPES.get(column.kind) or f"DECIMAL({column.precision}, {column.scale})"
    return element + "[]" * column.is_list
