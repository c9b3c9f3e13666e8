"""SQLite, with a recursive CTE."""

import sqlite3
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from gatebench.config.base import Settings
from gatebench.core.errors import GatebenchError, unknown
from gatebench.graph.engines.base import Call
from gatebench.graph.engines.sql import SqlEngine
from gatebench.graph.model import Graph
from gatebench.servers.base import setting_text

# The stock cache of 2 MB would have SQLite read through the file system on every query.
_DEFAULT_SETTINGS: Settings = {"cache_size": -512_000, "temp_store": "memory"}


class Sqlite(SqlEngine):
    errors = (sqlite3.Error,)
    parameter = ":start"
    loading = "one transaction of batched inserts; indexes on edges(src, dst) and nodes(val)"

    def create(self) -> None:
        for file in self.site.folder.glob("graph.sqlite*"):
            file.unlink()

    def connect(self, timeout_s: float) -> None:
        # SQLite has no timeout of its own but a progress handler, which would slow every query.
        self.db = sqlite3.connect(self.site.folder / "graph.sqlite")
        known = [name for (name,) in self.db.execute("PRAGMA pragma_list")]
        for name, value in self.settings().items():
            if name not in known:  # SQLite would ignore it.
                raise GatebenchError(unknown("SQLite setting", name, known))
            (quoted,) = self.db.execute("SELECT quote(?)", [setting_text(value)]).fetchone()
            self.db.execute(f"PRAGMA {name} = {quoted}")

    def close(self) -> None:
        self.db.close()

    def version(self) -> str:
        return f"SQLite {sqlite3.sqlite_version}"

    def settings(self) -> Settings:
        return _DEFAULT_SETTINGS | self.site.settings

    def load(self, graph: Graph) -> None:
        self.db.execute("CREATE TABLE nodes (id INTEGER PRIMARY KEY, val INTEGER, name TEXT)")
        self.db.execute("CREATE TABLE edges (src INTEGER NOT NULL, dst INTEGER NOT NULL)")
        with self.db:
            self.db.executemany("INSERT INTO nodes VALUES (?, ?, ?)", _rows(graph.nodes))
            self.db.executemany("INSERT INTO edges VALUES (?, ?)", _rows(graph.edges))
            self.db.execute("CREATE INDEX edges_by_src ON edges (src, dst)")
            self.db.execute("CREATE INDEX nodes_by_val ON nodes (val)")
            self.db.execute("ANALYZE")

    def read_back(self) -> Graph:
        return Graph.from_rows(
            self.db.execute("SELECT id, val, name FROM nodes"),
            self.db.execute("SELECT src, dst FROM edges"),
        )

    def bind(self, text: str, start: int) -> Call:
        execute, parameters = self.db.cursor().execute, {"start": start}
        return lambda: execute(text, parameters).fetchall()


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(100_000):
        yield from zip(*(c.to_numpy(zero_copy_only=False).tolist() for c in batch), strict=True)
