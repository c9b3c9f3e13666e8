"""Reading a snapshot in DuckDB."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import duckdb

from gatebench.tables.access import Access
from gatebench.tables.backends.dialect import identifier, literal
from gatebench.tables.backends.session import BATCH_ROWS, Rows, Session, refuse
from gatebench.tables.failures import CommandError, timed_out

# Scratch databases that live in this process's memory, by their `Access.location`.
IN_MEMORY: dict[str, duckdb.DuckDBPyConnection] = {}

DEFAULT_SETTINGS: dict[str, Any] = {"memory_limit": "2GB", "TimeZone": "UTC"}
_NO_EXTENSIONS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
}
# A read-only database would still read and write other files.
_SEAL = """
SET python_enable_replacements = false;
SET temp_directory = '';
SET enable_external_access = false;
"""

_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {
    *("range", "generate_series", "unnest", "repeat", "json_each", "json_tree", "histogram"),
    *("duckdb_tables", "duckdb_columns", "duckdb_views", "duckdb_schemas", "duckdb_constraints"),
    *("duckdb_indexes", "duckdb_types", "duckdb_functions", "pragma_table_info"),
}
_FUNCTIONS_WITH_EFFECTS = {"nextval", "setval", "setseed", "write_log", "getenv"}


def new_instance(access: Access, source: str, *, read_only: bool) -> duckdb.DuckDBPyConnection:
    """An engine of its own, in which `source` has the snapshot's name and is the only database."""
    connection = duckdb.connect(":memory:", config=_NO_EXTENSIONS)
    # Under `python -c`, as in a Worker, it would be drawn on standard output.
    connection.execute("SET enable_progress_bar = false")
    name = identifier(access.database)
    mode = " (READ_ONLY)" if read_only else ""
    connection.execute(f"ATTACH {literal(source)} AS {name}{mode}; USE {name}; DETACH memory")
    for key, value in (DEFAULT_SETTINGS | access.settings).items():
        connection.execute(f"SET GLOBAL {identifier(key)} = {literal(value)}")
    return connection


def seal(connection: duckdb.DuckDBPyConnection, *, writable: bool = False) -> None:
    # A commit opens the database's log, which is the one file that external access leaves in reach.
    no_files = "" if writable else "SET disabled_filesystems = 'LocalFileSystem';"
    connection.execute(f"{_SEAL}{no_files} SET lock_configuration = true")


class DuckDbSession(Session):
    def __init__(self, access: Access) -> None:
        super().__init__(access)
        try:
            if access.location in IN_MEMORY:
                self._connection = IN_MEMORY[access.location].cursor()
                self._connection.execute(f"USE {identifier(access.database)}")
            else:
                writable = access.write_table is not None
                self._connection = new_instance(access, access.location, read_only=not writable)
                seal(self._connection, writable=writable)
        except duckdb.Error as error:
            raise CommandError("connection", f"cannot open the database: {error}") from None

    def classify(self, statement: str) -> Literal["read", "insert"]:
        try:
            parsed = self._connection.extract_statements(statement)
        except duckdb.ParserException as error:
            raise CommandError("usage", str(error)) from None
        except duckdb.Error as error:
            raise refuse(str(error)) from None
        if len(parsed) != 1:
            raise refuse(f"this is {len(parsed)} statements")
        if parsed[0].type == duckdb.StatementType.INSERT:
            return "insert"
        if parsed[0].type != duckdb.StatementType.SELECT:
            raise refuse("this is not a query")
        serialize = f"SELECT json_serialize_sql({literal(statement)}, skip_default := true)"
        try:
            [(tree,)] = self._connection.execute(serialize).fetchall()
            if json.loads(tree, object_hook=_check_node)["error"]:
                raise refuse("this is not a query")
        except (duckdb.Error, RecursionError) as error:
            raise CommandError("usage", str(error)) from None
        return "read"

    @contextmanager
    def query(self, statement: str, deadline: float) -> Iterator[Rows]:
        with self._limited(deadline), self._read_only():
            result = self._connection.execute(statement)
            names = [column[0] for column in result.description]
            yield Rows(names, iter(lambda: result.fetchmany(BATCH_ROWS), []))

    def write(self, statement: str, deadline: float) -> None:
        with self._limited(deadline), self._read_only():
            self._connection.execute(statement)

    def stored_types(self, table: str) -> list[tuple[str, str]]:
        return [(row[0], row[1]) for row in self.fetch(f"DESCRIBE {identifier(table)}")]

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _read_only(self) -> Iterator[None]:
        """Memory cannot be attached read-only. The rollback undoes a temporary table."""
        if self.access.write_table is not None:
            yield
            return
        self._connection.execute("BEGIN READ ONLY")
        try:
            yield
        finally:
            self._connection.rollback()

    @contextmanager
    def _limited(self, deadline: float) -> Iterator[None]:
        finished = threading.Event()

        def interrupt_when_late() -> None:
            # Repeated, because an interrupt that comes before the query starts is forgotten.
            while not finished.wait(max(deadline - time.monotonic(), 0.05)):
                self._connection.interrupt()

        threading.Thread(target=interrupt_when_late, daemon=True).start()
        try:
            yield
        except duckdb.Error as error:
            if time.monotonic() >= deadline:
                raise timed_out() from None
            if isinstance(error, duckdb.FatalException | duckdb.ConnectionException):
                raise CommandError("connection", str(error)) from None
            denied = isinstance(error, duckdb.PermissionException) or "read-only" in str(error)
            raise CommandError("refused" if denied else "failed", str(error)) from None
        finally:
            finished.set()


def _check_node(node: dict[str, Any]) -> dict[str, Any]:
    kind = str(node.get("type"))
    if kind.endswith("_NODE") and kind not in _READING_NODES:
        raise refuse("this query holds a write")
    if kind == "TABLE_FUNCTION":
        name = node["function"].get("function_name", "")
        if name.lower() not in _TABLE_FUNCTIONS:
            raise refuse(f"the table function {name} is not allowed")
    if kind == "FUNCTION" and node["function_name"].lower() in _FUNCTIONS_WITH_EFFECTS:
        raise refuse(f"the function {node['function_name']} is not allowed")
    return node
