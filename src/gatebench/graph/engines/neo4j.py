"""Neo4j, over Bolt."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import neo4j
from neo4j import exceptions

from gatebench.config.base import Settings
from gatebench.core.errors import GatebenchError
from gatebench.graph.engines.base import Call, Engine, Wording
from gatebench.graph.model import Graph
from gatebench.graph.queries import PROP_SCAN_BELOW, Query
from gatebench.servers import neo4j as server

_BATCH_ROWS = 20_000
_ERRAND_S = 60

_START = "(a:Node {id: $start})"

# Community Edition has one database, so ownership is a label on each node that gatebench creates.
_CENSUS = """\
RETURN COUNT { () }, COUNT { (:Gatebench) }, COUNT { ()-[]->() }, COUNT { ()-[:Edge]->() },
       COLLECT { MATCH (mark:GatebenchMark) RETURN mark.holds }"""

_CREATE_NODES = """\
UNWIND range(0, size($id) - 1) AS i
CREATE (:Node:Gatebench {id: $id[i], val: $val[i], name: $name[i]})"""

_CREATE_EDGES = """\
UNWIND $rows AS row
MATCH (a:Node {id: row.src})
UNWIND row.dst_list AS dst
MATCH (b:Node {id: dst})
CREATE (a)-[:Edge]->(b)"""


class Neo4j(Engine):
    errors = (exceptions.Neo4jError, exceptions.DriverError)
    language = "cypher"
    floor = "RETURN 1"
    loading = "batched UNWIND over Bolt; a uniqueness constraint on id and a range index on val"
    pages_unit = "database hits from PROFILE, which are not comparable with PostgreSQL's pages"
    # The driver settles in about 50 calls. The JVM compiles a method after thousands.
    warmup_calls = 50
    first_warmup_calls = 2000
    first_warmup_factor = 4

    def create(self) -> None:
        if self.site.settings and not self.site.endpoint.managed:
            raise GatebenchError("`settings` cannot be applied to an external Neo4j; remove them")
        with self._errand(timeout_s=0):
            if self._marked_content() is None:
                self._run("CREATE (:Gatebench:GatebenchMark {holds: ''})")
                return
            self.mark("")
            for doomed in ("(:Gatebench)-[x:Edge]->()", "(x:Gatebench:Node)"):
                self._run(f"MATCH {doomed} CALL {{ WITH x DELETE x }} IN TRANSACTIONS")

    def mark(self, content_hash: str) -> None:
        self._run("MATCH (mark:GatebenchMark) SET mark.holds = $content", content=content_hash)

    def holds(self) -> str | None:
        with self._errand():
            return self._marked_content()

    def connect(self, timeout_s: float) -> None:
        self.timeout_s = timeout_s
        self.driver = server.connect(self.site.endpoint)
        self.driver.verify_connectivity()
        self.db = self.driver.session(database=self.site.endpoint.database, fetch_size=-1)

    def close(self) -> None:
        self.db.close()
        self.driver.close()

    def version(self) -> str:
        return server.version_of(self.db)

    def settings(self) -> Settings:
        names = list(server.DEFAULT_SETTINGS | self.site.settings)
        listing = "SHOW SETTINGS YIELD name, value WHERE name IN $names AND value IS NOT NULL"
        return {row["name"]: row["value"] for row in self._run(listing, names=names)}

    def load(self, graph: Graph) -> None:
        for batch in graph.nodes.to_batches(_BATCH_ROWS):
            self._run(_CREATE_NODES, **batch.to_pydict())
        self._run(
            "CREATE CONSTRAINT gatebench_id IF NOT EXISTS FOR (n:Node) REQUIRE n.id IS UNIQUE"
        )
        self._run("CREATE INDEX gatebench_val IF NOT EXISTS FOR (n:Node) ON (n.val)")
        self._run("CALL db.awaitIndexes(1000000)")
        for first in range(0, len(graph.edges), _BATCH_ROWS):
            by_source = graph.edges.slice(first, _BATCH_ROWS).group_by("src")
            self._run(_CREATE_EDGES, rows=by_source.aggregate([("dst", "list")]).to_pylist())

    def read_back(self) -> Graph:
        # A list for each node: the driver spends far more on a record than on a number.
        targets = "MATCH (a:Node) RETURN a.id, [(a)-[:Edge]->(b) | b.id]"
        return Graph.from_rows(
            self._stream("MATCH (n:Node) RETURN n.id, n.val, n.name"),
            ((src, dst) for src, ends in self._stream(targets) for dst in ends),
        )

    def wording(self, query: Query) -> Wording:
        # DISTINCT on the end node lets the planner search breadth first instead of listing paths.
        paths = f"MATCH {_START}-[:Edge*1..{query.hops}]->(b)"
        match = {
            "prop_scan": f"MATCH (b:Node) WHERE b.val < {PROP_SCAN_BELOW}",
            "out_edges": f"MATCH {_START}-[:Edge]->(b)",
            "paths": f"{paths}\nWITH DISTINCT b",
            "reach": f"{paths}\nWITH DISTINCT a, b WHERE b <> a",
        }[query.kind]
        return Wording(f"{match}\nRETURN b.id", f"{match}\nRETURN count(*)")

    def counting(self, ids: str) -> str:
        return f"RETURN COUNT {{\n{ids}\n}}"

    def bind(self, text: str, start: int) -> Call:
        run, statement = self.db.run, self._statement(text)
        parameters = {"start": start} if "$start" in text else {}
        # Planning on a new JVM can outlast the warm-up budget, and would then be the only sample.
        run(self._statement(f"EXPLAIN {text}"), parameters).consume()
        return lambda: list(run(statement, parameters))

    def pages(self, text: str, start: int) -> int | None:
        profile = self.db.run(self._statement(f"PROFILE {text}"), start=start).consume().profile
        return _database_hits(profile) if profile else None

    def store_bytes(self) -> int | None:
        """The files lag behind until a checkpoint, which Community Edition cannot be asked for."""
        return None

    def is_crash(self, error: Exception) -> bool:
        lost = exceptions.ServiceUnavailable | exceptions.SessionExpired
        return isinstance(error, lost | exceptions.DatabaseUnavailable)

    def cancel_running(self) -> bool:
        with self._errand():
            ours = self.db.run(
                "SHOW TRANSACTIONS YIELD transactionId, metaData WHERE metaData.gatebench = $ours",
                ours=self.site.database,
            ).value("transactionId")
            if ours:
                self._run("TERMINATE TRANSACTIONS $ours", ours=ours)
            return not ours

    def _marked_content(self) -> str | None:
        ((nodes, our_nodes, edges, our_edges, marks),) = self._run(_CENSUS)
        if (nodes, edges) != (our_nodes, our_edges) or (nodes and not marks):
            raise GatebenchError(
                "this Neo4j database holds data that gatebench did not create, so it is left "
                "alone. Use an empty database, or `server: managed`."
            )
        if not marks:
            return None
        return str(marks[0]) if (nodes - 1, edges) == (self.site.nodes, self.site.edges) else ""

    @contextmanager
    def _errand(self, timeout_s: float = _ERRAND_S) -> Iterator[None]:
        self.connect(timeout_s)
        try:
            yield
        finally:
            self.close()

    def _statement(self, text: str) -> neo4j.Query:
        return neo4j.Query(text, {"gatebench": self.site.database}, self.timeout_s)

    def _run(self, text: str, **parameters: Any) -> list[neo4j.Record]:
        return list(self.db.run(self._statement(text), parameters))

    def _stream(self, text: str) -> Iterator[neo4j.Record]:
        with self.driver.session(database=self.site.endpoint.database, fetch_size=10_000) as reader:
            yield from reader.run(self._statement(text))


def _database_hits(operator: dict[str, Any]) -> int:
    """Unlike PostgreSQL's, an operator's figure leaves out its children's."""
    return int(operator.get("dbHits", 0)) + sum(map(_database_hits, operator.get("children", ())))
