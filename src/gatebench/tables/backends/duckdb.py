"""Loading a snapshot into DuckDB."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import duckdb

from gatebench.config.base import Settings
from gatebench.core.errors import GatebenchError, one_line
from gatebench.tables.access import Access
from gatebench.tables.backends.base import Backend
from gatebench.tables.backends.dialect import DIALECTS, identifier
from gatebench.tables.backends.duckdb_session import DEFAULT_SETTINGS, IN_MEMORY, new_instance, seal
from gatebench.tables.names import load_folder, store_file
from gatebench.tables.snapshot import Snapshot


class DuckDbBackend(Backend):
    version = f"DuckDB {duckdb.__version__}"

    @cached_property
    def _idle(self) -> dict[str, duckdb.DuckDBPyConnection]:
        """Emptied engines, by database. Starting one costs more than loading a twin into it."""
        return {}

    def settings(self) -> Settings:
        return DEFAULT_SETTINGS | self.choice.settings

    def locate(self, name: str, stored: Access) -> Access:
        return replace(stored, location=str(store_file(name, self.root)))

    @contextmanager
    def scratch(self, snapshot: Snapshot, *, for_programs: bool = False) -> Iterator[Access]:
        if for_programs:
            with super().scratch(snapshot) as access:
                yield access
            return
        access = self._access(snapshot, f"memory:{secrets.token_hex(8)}")
        if (connection := self._idle.pop(snapshot.database, None)) is None:
            seal(connection := self._engine(access, ":memory:"))
        _fill(connection, snapshot)
        IN_MEMORY[access.location] = connection
        try:
            yield access
        finally:
            del IN_MEMORY[access.location]
        drops = (f"DROP TABLE {identifier(table.name)}" for table in snapshot.tables)
        connection.execute(";".join(["DROP SCHEMA meta CASCADE", *drops]))
        self._idle[snapshot.database] = connection

    def _create(self, name: str, snapshot: Snapshot, write_table: str | None = None) -> Access:
        self._drop(name)
        load_folder(name, self.root).mkdir(parents=True)
        access = self.locate(name, self._access(snapshot, ""))
        with self._engine(access, access.location) as connection:
            _fill(connection, snapshot)
        return replace(access, write_table=write_table)

    def _drop(self, name: str) -> None:
        shutil.rmtree(load_folder(name, self.root), ignore_errors=True)

    def _access(self, snapshot: Snapshot, location: str) -> Access:
        return Access("duckdb", snapshot.database, location, settings=dict(self.choice.settings))

    def _engine(self, access: Access, source: str) -> duckdb.DuckDBPyConnection:
        try:
            return new_instance(access, source, read_only=False)
        except duckdb.Error as error:
            raise GatebenchError(f"DuckDB: {one_line(error)}. Check `tables.settings`.") from None


def _fill(connection: duckdb.DuckDBPyConnection, snapshot: Snapshot) -> None:
    connection.begin()
    for table in snapshot.tables:
        connection.register("incoming/rows", table.data)
        connection.execute(f'CREATE TABLE {identifier(table.name)} AS FROM "incoming/rows"')
        connection.unregister("incoming/rows")
    for statement in DIALECTS["duckdb"].create_catalog([t.schema for t in snapshot.tables]):
        connection.execute(statement)
    connection.commit()
