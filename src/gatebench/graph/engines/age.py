"""Apache AGE: Cypher inside PostgreSQL."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from gatebench.engines.age import AgeAdapter
from gatebench.graph.engines.base import Wording, each_depth
from gatebench.graph.engines.postgres import OnPostgres
from gatebench.graph.model import Graph
from gatebench.graph.queries import PROP_SCAN_BELOW, Query

# A graph id is its label's number above this many bits, and a sequence number from 1 below.
_SEQUENCE_BITS = 48

# AGE indexes no property. These serve `WHERE a.id = ...`, but not the spelling `(a {id: ...})`.
_INDEXES = (
    """CREATE INDEX ON bench."Node" (agtype_access_operator(properties, '"id"'::agtype))""",
    """CREATE INDEX ON bench."Node" (agtype_access_operator(properties, '"val"'::agtype))""",
)


def _in_sql(cypher: str) -> str:
    parameters = ", $1" if "$start" in cypher else ""
    return f"SELECT id::bigint FROM cypher('bench', $$\n{cypher}\n$${parameters}) AS (id agtype)"


class Age(AgeAdapter, OnPostgres):
    floor = _in_sql("RETURN 1")
    loading = "COPY into the label tables; indexes on both ends of an edge, and on id and val"
    session_setup = ("SET search_path = ag_catalog, public",)

    def connect(self, timeout_s: float) -> None:
        super().connect(timeout_s)
        self._load_library()

    def load(self, graph: Graph) -> None:
        with self.db.transaction():
            self.db.execute("CREATE EXTENSION age")
            self.db.execute("SELECT create_graph('bench')")
            self.db.execute("SELECT create_vlabel('bench', 'Node'), create_elabel('bench', 'Edge')")
            first_node, first_edge = map(self._first_id, ("Node", "Edge"))
            for batch in graph.nodes.to_batches(100_000):
                properties = [json.dumps(row, ensure_ascii=False) for row in batch.to_pylist()]
                nodes = {"id": batch["id"].to_numpy() + first_node, "properties": properties}
                self.copy_in('bench."Node" (id, properties)', pa.table(nodes))
            edges = {
                "id": np.arange(len(graph.edges)) + first_edge,
                "start_id": graph.src + first_node,
                "end_id": graph.dst + first_node,
                "properties": pa.repeat("{}", len(graph.edges)),
            }
            self.copy_in(f'bench."Edge" ({", ".join(edges)})', pa.table(edges))
            self._index_once('bench."Node"', "id", unique=True)
            self._index_once('bench."Edge"', "start_id")
            self._index_once('bench."Edge"', "end_id")
            for index in _INDEXES:
                self.db.execute(index)
        self.db.execute('VACUUM ANALYZE bench."Node", bench."Edge"')

    def read_back(self) -> Graph:
        # From the label tables, because a MATCH would hide an edge that lacks a node.
        first = self._first_id("Node")
        nodes = self.stream(
            'SELECT id::text::bigint, agtype_out(properties)::text FROM bench."Node"'
        )
        stored = ((number - first, json.loads(properties)) for number, properties in nodes)
        return Graph.from_rows(
            (
                (number if node.get("id") == number else None, node.get("val"), node.get("name"))
                for number, node in stored
            ),
            self.stream(
                f"SELECT start_id::text::bigint - {first}, end_id::text::bigint - {first} "
                'FROM bench."Edge"'
            ),
        )

    def wording(self, query: Query) -> Wording:
        match query.kind:
            case "prop_scan":
                cypher = f"MATCH (b:Node) WHERE b.val < {PROP_SCAN_BELOW} RETURN b.id"
            case "out_edges":
                cypher = "MATCH (a:Node)-[:Edge]->(b:Node) WHERE a.id = $start RETURN b.id"
            case "paths" | "reach":
                others = " AND b.id <> $start" if query.kind == "reach" else ""
                cypher = "\nUNION\n".join(
                    f"MATCH (a:Node){path}(b:Node) WHERE a.id = $start{others} RETURN DISTINCT b.id"
                    for path in self.patterns(query.hops)
                )
        return Wording(_in_sql(cypher), self.counting(_in_sql(cypher)))

    def patterns(self, hops: int) -> list[str]:
        return [f"-[:Edge*1..{hops}]->"]

    def parameters(self, text: str, start: int) -> list[Any] | None:
        return [json.dumps({"start": start})] if self.parameter in text else None

    def _first_id(self, label: str) -> int:
        number = self.value("SELECT id::int FROM ag_label WHERE name = $1", label)
        return (int(number) << _SEQUENCE_BITS) + 1


class AgeExplicit(Age):
    """One fixed-length pattern for each depth. These become joins, which can use the indexes."""

    def patterns(self, hops: int) -> list[str]:
        return ["()".join(["-[:Edge]->"] * depth) for depth in each_depth(hops, instead="age")]
