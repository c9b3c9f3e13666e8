"""pgGraph: an in-memory index over two plain PostgreSQL tables."""

from gatebench.graph.engines.base import Wording
from gatebench.graph.engines.postgres import READER, WritesAsItReads
from gatebench.graph.model import Graph
from gatebench.graph.queries import PROBE_ROWS, Query

# Every limit is sized to the graph: at its default, each one cuts the answer short.
_TRAVERSE = """\
graph.traverse(
    'nodes'::regclass, $1::text, max_depth := {hops}, direction := 'out', hydrate := false,
    include_start := {include_start}, max_rows := {rows}, max_nodes := {all}, max_frontier := {all}
)"""

# pgGraph never reports a return to the start, so SQL looks for the edge that closes a cycle.
_WITH_CYCLES = """\
WITH reached AS (SELECT node_id::bigint AS id, depth FROM {traverse})
SELECT id FROM reached WHERE depth > 0
UNION ALL
SELECT $1 WHERE EXISTS (
    SELECT FROM edges JOIN reached ON reached.id = edges.src WHERE dst = $1 AND depth < {hops}
)"""

_INDEX = (
    "ALTER TABLE edges ADD COLUMN id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    "CREATE INDEX ON edges (dst, src)",
    "VACUUM ANALYZE edges",
    "CREATE EXTENSION graph",
    "SELECT graph.add_table('nodes'::regclass, id_column := 'id')",
    "SELECT graph.add_edge(from_table := 'edges'::regclass, from_column := 'src', "
    "to_table := 'nodes'::regclass, to_column := 'dst', label := 'edge', bidirectional := false)",
    "SELECT graph.build()",
    # A connection notes there which build of the index it has loaded.
    f"GRANT INSERT, UPDATE ON graph._projection_generations TO {READER}",
)


class PgGraph(WritesAsItReads):
    loading = "COPY and indexes as for plain PostgreSQL; a key on edges; then graph.build()"
    floor_note = "plain SQL, as are 1hop and prop_scan, because pgGraph answers only reachability"
    # The index lives outside PostgreSQL's buffers.
    pages_unit = None
    session_settings = {
        "graph.memory_limit_mb": 8192,
        "graph.query_memory_mb": 4096,
        "graph.maintenance_memory_mb": 2048,
        "graph.query_work_limit": 2_000_000_000,
    }

    def load(self, graph: Graph) -> None:
        super().load(graph)
        for statement in _INDEX:
            self.db.execute(statement)

    def wording(self, query: Query) -> Wording:
        ids = self._ids(query, self.site.nodes)
        probe = f"{self._ids(query, PROBE_ROWS)}\nLIMIT {PROBE_ROWS}"
        return Wording(ids, self.counting(ids), self.counting(probe), first_ids=probe)

    def _ids(self, query: Query, rows: int) -> str:
        if query.kind in ("prop_scan", "out_edges"):
            return super().wording(query).ids
        cycles = query.kind == "paths"
        traverse = _TRAVERSE.format(
            hops=query.hops, include_start=cycles, rows=rows + cycles, all=self.site.nodes + 1
        )
        if cycles:
            return _WITH_CYCLES.format(traverse=traverse, hops=query.hops)
        return f"SELECT node_id::bigint FROM {traverse}"
