"""Ontological: a graph store inside PostgreSQL, asked in Cypher."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pyarrow as pa

from gatebench.core.files import write_text
from gatebench.graph.engines.base import Wording
from gatebench.graph.engines.postgres import READER, WritesAsItReads
from gatebench.graph.model import Graph
from gatebench.graph.queries import PROP_SCAN_BELOW, Query

# The node's id is called `nid`, because the engine's internal id hides a property named `id`.
_SCHEMA = """\
CREATE EXTENSION ontological CASCADE;
SELECT og_create_graph('bench');
SELECT og_create_type('bench', 'Node', 'entity');
SELECT og_create_type('bench', 'Edge', 'relation');
SELECT og_add_property('bench', 'Node', 'nid', 'long');
SELECT og_add_property('bench', 'Node', 'val', 'long');
SELECT og_add_property('bench', 'Node', 'name', 'string')"""

# Each og_cypher call adds a row to the audit table. The first to name a type creates a view of it,
# which og_cypher_sql does here, while it may.
_ALLOW_READERS = f"""\
GRANT INSERT ON og_data.og_audit TO {READER};
GRANT USAGE ON SEQUENCE og_data.og_audit_audit_id_seq TO {READER};
SELECT og_cypher_sql('bench', 'MATCH (a:Node)-[e:Edge]->(b:Node) RETURN e')"""

_PLAIN_INDEXES = """\
SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid)
FROM pg_index JOIN pg_class ON pg_class.oid = indrelid
WHERE relnamespace = 'og_data'::regnamespace AND NOT indisunique"""

# What og_check_integrity() reads.
_CHECKED = ("og_data.og_adj", "og_data.og_edge", "og_data.og_node", "og_catalog.type")
_CHECKSUM = "SELECT sum(hash_record_extended(stored, 0)) FROM {} AS stored"

# A row of og_adj holds up to 256 of one node's neighbours in one direction.
_ADJACENCY = """\
INSERT INTO og_data.og_adj (src, etype, dir, seq, n, nbr, eid)
SELECT near, {edge_type}, '{direction}', place / 256, count(*),
       array_agg(far ORDER BY id), array_agg(id ORDER BY id)
FROM (
    SELECT id, {near} AS near, {far} AS far,
           row_number() OVER (PARTITION BY {near} ORDER BY id) - 1 AS place
    FROM og_data.e_{edge_type}
) AS numbered
GROUP BY near, place / 256"""


@dataclass(frozen=True)
class Layout:
    """The engine's numbers for the two types. Node `i` has the internal id `first_node + i`."""

    node_type: int
    edge_type: int
    first_node: int
    first_edge: int


def _in_sql(cypher: str) -> str:
    return f"SELECT (row->'n')::bigint FROM og_cypher('bench', $$\n{cypher}\n$$) AS row"


class OntologicalStore(WritesAsItReads):
    loading = (
        "COPY into the engine's tables, adjacency built in SQL; "
        "then the engine's own indexes, and one each on nid and val"
    )
    # og_check_integrity() takes longer than all the timing. The deep study's variants, which share
    # one store, repeat it only if a row that it reads has changed since it last passed.
    always_checks: ClassVar[bool] = False

    @cached_property
    def layout(self) -> Layout:
        numbers = self.db.execute(
            "SELECT node, edge, og_make_id(0, node, 1), og_make_id(0, edge, 1) "
            "FROM og_type_id('bench', 'Node') AS node, og_type_id('bench', 'Edge') AS edge"
        )
        return Layout(*numbers.fetchall()[0])

    def load(self, graph: Graph) -> None:
        run = self.db.execute
        run(_SCHEMA)
        # The engine's indexes are built after the rows are in, as every other system's are.
        indexes = run(_PLAIN_INDEXES).fetchall()
        for name, _ in indexes:
            run(f"DROP INDEX {name}")
        self._fill(graph)
        for _, definition in indexes:
            run(definition)
        for key in ("nid", "val"):
            run("SELECT og_create_index('bench', 'Node', $1)", [key])
        run(_ALLOW_READERS)
        run("VACUUM ANALYZE")

    def read_back(self) -> Graph:
        """Edges come from the adjacency lists, which are what every traversal reads."""
        at = self.layout
        return Graph.from_rows(
            self.stream(
                f"SELECT p_nid, p_val, p_name FROM og_data.n_{at.node_type} "
                f"JOIN og_data.og_node USING (id) WHERE id = p_nid + {at.first_node}"
            ),
            self.stream(
                f"SELECT src - {at.first_node}, unnest(nbr) - {at.first_node} "
                "FROM og_data.og_adj WHERE dir = 'o'"
            ),
        )

    def violations(self) -> list[str]:
        checksum = str([self.value(_CHECKSUM.format(table)) for table in _CHECKED])
        passed = self.site.folder / "passed-integrity-check"
        if not self.always_checks and passed.exists() and passed.read_text() == checksum:
            return []
        found = self.db.execute("SELECT kind, detail FROM og_check_integrity()").fetchall()
        write_text(passed, "" if found else checksum)
        return [f"{kind}: {detail}" for kind, detail in found]

    def _fill(self, graph: Graph) -> None:
        run, at = self.db.execute, self.layout
        nodes, edges = f"og_data.n_{at.node_type}", f"og_data.e_{at.edge_type}"
        internal = pa.array(graph.nodes["id"].to_numpy() + at.first_node)
        self.copy_in(f"{nodes} (p_nid, p_val, p_name, id)", graph.nodes.append_column("", internal))
        registry = {"id": internal, "type_id": np.full(len(internal), at.node_type)}
        self.copy_in("og_data.og_node (id, type_id)", pa.table(registry))
        ends = {"src": graph.src + at.first_node, "dst": graph.dst + at.first_node}
        numbered = pa.table({"id": np.arange(len(graph.edges)) + at.first_edge, **ends})
        self.copy_in(f"{edges} (id, src, dst)", numbered)
        typed = numbered.append_column("", pa.array(np.full(len(numbered), at.edge_type)))
        self.copy_in("og_data.og_edge (id, src, dst, type_id)", typed)
        run(_ADJACENCY.format(edge_type=at.edge_type, direction="o", near="src", far="dst"))
        run(_ADJACENCY.format(edge_type=at.edge_type, direction="i", near="dst", far="src"))
        run(
            "INSERT INTO og_data.og_id_alloc VALUES ($1, $2), ($3, $4) "
            "ON CONFLICT (type_id) DO UPDATE SET next_id = excluded.next_id",
            [at.node_type, len(graph.nodes) + 1, at.edge_type, len(graph.edges) + 1],
        )


class Ontological(OntologicalStore):
    floor = _in_sql("RETURN 1 AS n")
    floor_note = "like every og_cypher call, it commits a row to the engine's audit table"
    always_checks = True
    relationship = ":Edge"

    def wording(self, query: Query) -> Wording:
        # `{nid: ...}` uses the index; `WHERE a.nid = ...` does not.
        start = "MATCH (a:Node {nid: {start}})"
        paths = f"{start}-[{self.relationship}*1..{query.hops}]->(b:Node)"
        match, value = {
            "prop_scan": (f"MATCH (b:Node) WHERE b.val < {PROP_SCAN_BELOW}", "b.nid"),
            "out_edges": (f"{start}-[:Edge]->(b:Node)", "b.nid"),
            "paths": (paths, "DISTINCT b.nid"),
            "reach": (paths + " WHERE b.nid <> {start}", "DISTINCT b.nid"),
        }[query.kind]
        return Wording(
            _in_sql(f"{match}\nRETURN {value} AS n"),
            _in_sql(f"{match}\nRETURN count({value}) AS n"),
        )


class WithoutRewrite(Ontological):
    """Naming the relationship stops the compiler from turning paths into reachability."""

    always_checks = False
    relationship = "r:Edge"
