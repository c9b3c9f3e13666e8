"""What every engine on PostgreSQL shares: its database, connection, COPY and page counts."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import psycopg
import pyarrow as pa
import pyarrow.csv
from psycopg.types.numeric import Int8

from gatebench.config.base import Settings
from gatebench.graph.engines.base import Call
from gatebench.graph.engines.sql import SqlEngine
from gatebench.graph.model import Graph
from gatebench.servers import postgres, postgres_databases
from gatebench.servers.base import setting_text

_BATCH_ROWS = 50_000


class OnPostgres(SqlEngine):
    """As it stands, it holds the graph in plain tables and walks them with a recursive CTE."""

    errors = (psycopg.Error,)
    parameter = "$1"
    loading = "COPY; then indexes on edges(src, dst), nodes(id) and nodes(val), VACUUM and ANALYZE"
    pages_unit: ClassVar[str | None] = "PostgreSQL's shared buffers, hit or read"
    # A prepared statement is planned anew five times before its plan is kept.
    warmup_calls = 30
    # Run on each new connection.
    session_setup: ClassVar[tuple[str, ...]] = ()
    # An extension's tuning. The system's own `settings` take precedence.
    session_settings: ClassVar[Settings] = {}

    def create(self) -> None:
        with postgres.connect(self.site.endpoint) as admin:
            postgres_databases.recreate_database(admin, self.site.database)

    def mark(self, content_hash: str) -> None:
        postgres_databases.record_content(self.db, self.site.database, content_hash)

    def holds(self) -> str | None:
        with postgres.connect(self.site.endpoint) as admin:
            return postgres_databases.recorded_content(admin, self.site.database)

    def connect(self, timeout_s: float) -> None:
        self.db = postgres.connect(
            self.site.endpoint,
            dbname=self.site.database,
            application_name=self.site.database,
            cursor_factory=psycopg.RawCursor,
        )
        for statement in self.session_setup:
            self.db.execute(statement)
        chosen = self.session_settings | self.site.settings
        if self.site.endpoint.managed:
            chosen = {name: chosen[name] for name in chosen if name not in self.site.settings}
        for name, value in {**chosen, "statement_timeout": math.ceil(timeout_s * 1000)}.items():
            self.db.execute("SELECT set_config($1, $2, false)", [name, setting_text(value)])

    @contextmanager
    def without_timeout(self) -> Iterator[None]:
        """For `prepare`, which is not a query. The session's own deadline still holds."""
        with self.db.transaction():
            self.db.execute("SET LOCAL statement_timeout = 0")
            yield

    def close(self) -> None:
        self.db.close()

    def version(self) -> str:
        server = self.value("SHOW server_version").split()[0]
        listing = "SELECT extname || ' ' || extversion FROM pg_extension WHERE extname <> 'plpgsql'"
        return ", ".join([f"PostgreSQL {server}", *(row[0] for row in self.db.execute(listing))])

    def settings(self) -> Settings:
        names = postgres.DEFAULT_SETTINGS | self.session_settings | self.site.settings
        return {name: self.value("SELECT current_setting($1)", name) for name in names}

    def load(self, graph: Graph) -> None:
        with self.db.transaction():
            self.db.execute("CREATE TABLE nodes (id bigint, val bigint NOT NULL, name text)")
            self.db.execute("CREATE TABLE edges (src bigint NOT NULL, dst bigint NOT NULL)")
            self.copy_in("nodes", graph.nodes, freeze=True)
            self.copy_in("edges", graph.edges, freeze=True)
            self.db.execute("ALTER TABLE nodes ADD PRIMARY KEY (id)")
            self.db.execute("CREATE INDEX ON nodes (val) INCLUDE (id)")
            self.db.execute("CREATE INDEX ON edges (src, dst)")
        self.db.execute("VACUUM ANALYZE nodes, edges")

    def read_back(self) -> Graph:
        return Graph.from_rows(
            self.stream("SELECT id, val, name FROM nodes"),
            self.stream("SELECT src, dst FROM edges"),
        )

    def bind(self, text: str, start: int) -> Call:
        execute, parameters = self.db.cursor().execute, self.parameters(text, start)
        return lambda: execute(text, parameters, prepare=True).fetchall()

    def parameters(self, text: str, start: int) -> list[Any] | None:
        # One type for every start, or psycopg would prepare a statement for each width of integer.
        return [Int8(start)] if self.parameter in text else None

    def pages(self, text: str, start: int) -> int | None:
        if self.pages_unit is None:
            return None
        explain = f"EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) {text}"
        plan = self.value(explain, *self.parameters(text, start) or ())[0]["Plan"]
        # The top node's figures include its children's.
        return int(plan["Shared Hit Blocks"] + plan["Shared Read Blocks"])

    def store_bytes(self) -> int | None:
        """Tables and indexes. The catalogue of an empty database would outweigh a small graph."""
        return int(self.value("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"))

    def is_crash(self, error: Exception) -> bool:
        # No SQLSTATE: the connection broke. Class 08 and 57P: the server said why it is closing.
        state = getattr(error, "sqlstate", None) or "08"
        return isinstance(error, psycopg.OperationalError) and state.startswith(("08", "57P"))

    def cancel_running(self) -> bool:
        ours = "FROM pg_stat_activity WHERE datname = %(ours)s AND application_name = %(ours)s"
        with postgres.connect(self.site.endpoint) as admin:
            ended = admin.execute(
                f"SELECT pg_terminate_backend(pid) {ours}", {"ours": self.site.database}
            )
            return not ended.fetchall()

    def value(self, statement: str, *parameters: object) -> Any:
        return self.db.execute(statement, parameters or None).fetchall()[0][0]

    def copy_in(self, table: str, rows: pa.Table, *, freeze: bool = False) -> None:
        options = pyarrow.csv.WriteOptions(include_header=False)
        statement = f"COPY {table} FROM STDIN (FORMAT csv, FREEZE {freeze})"
        with self.db.cursor().copy(statement) as copy:
            for batch in rows.to_batches(_BATCH_ROWS):
                text = io.BytesIO()
                pyarrow.csv.write_csv(batch, text, options)
                copy.write(text.getbuffer())

    def stream(self, select: str) -> Iterator[tuple[Any, ...]]:
        """The rows of a large result, a batch at a time."""
        with self.db.transaction(), self.db.cursor("streamed", binary=True) as cursor:
            cursor.execute(select)
            while batch := cursor.fetchmany(_BATCH_ROWS):
                yield from batch
