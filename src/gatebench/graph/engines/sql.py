"""The queries that SQL engines share. They hold `nodes(id, val, name)` and `edges(src, dst)`."""

from typing import ClassVar

from gatebench.graph.engines.base import Engine, Wording
from gatebench.graph.queries import PROP_SCAN_BELOW, Query

# UNION drops a node that is met twice at one depth, so the work grows with nodes, not with paths.
RECURSIVE_UNION = """\
WITH RECURSIVE reached(id, depth) AS (
    SELECT dst, 1 FROM edges WHERE src = {start}
  UNION
    SELECT edges.dst, reached.depth + 1
    FROM reached JOIN edges ON edges.src = reached.id
    WHERE reached.depth < {hops}
)
SELECT DISTINCT id FROM reached"""


class SqlEngine(Engine):
    # How the driver spells the bound start node.
    parameter: ClassVar[str]

    def traversal(self, hops: int) -> str:
        """Selects, as `id`, the distinct ends of paths of 1..hops edges. It ends in its FROM."""
        return RECURSIVE_UNION

    def wording(self, query: Query) -> Wording:
        match query.kind:
            case "prop_scan":
                template = f"SELECT id FROM nodes WHERE val < {PROP_SCAN_BELOW}"
            case "out_edges":
                template = "SELECT dst FROM edges WHERE src = {start}"
            case "paths":
                template = self.traversal(query.hops)
            case "reach":
                template = self.traversal(query.hops) + " WHERE id <> {start}"
        ids = template.format(start=self.parameter, hops=query.hops)
        return Wording(ids, self.counting(ids))

    def counting(self, ids: str) -> str:
        return f"SELECT count(*) FROM (\n{ids}\n) AS answer"
