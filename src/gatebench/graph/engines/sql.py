"""The queries that SQL engines share. They hold `nodes(id, val, name)` and `edges(src, dst)`."""

from typing import ClassVar

from gatebench.graph.engines.base import Engine, Wording
from gatebench.graph.engines.rewording import is_reworded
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

# Each join reads again the nodes that earlier hops found, and adds to the time spent on planning.
DEEPEST_JOINED = 10


def recursion_and_joins(hops: int, among: str = "IN ({})") -> dict[str, str]:
    """`among` tests for the ids that a subquery gives. Each is looked up once, even if repeated."""
    joins = {"joins": _joins(hops, among)} if hops <= DEEPEST_JOINED else {}
    return {"recursive": RECURSIVE_UNION} | joins


def _joins(hops: int, among: str) -> str:
    steps = ["hop1 AS (SELECT dst AS id FROM edges WHERE src = {start})"]
    for hop in range(2, hops + 1):
        in_previous = among.format(f"SELECT id FROM hop{hop - 1}")
        steps.append(f"hop{hop} AS (SELECT dst AS id FROM edges WHERE src {in_previous})")
    every_hop = " UNION ALL ".join(f"SELECT id FROM hop{hop}" for hop in range(1, hops + 1))
    return "WITH " + ",\n     ".join(steps) + f"\nSELECT DISTINCT id FROM ({every_hop}) AS reached"


class SqlEngine(Engine):
    # How the driver spells the bound start node.
    parameter: ClassVar[str]

    def traversal(self, hops: int) -> str:
        """Selects, as `id`, the distinct ends of paths of 1..hops edges. It ends in its FROM."""
        return RECURSIVE_UNION

    def traversals(self, hops: int) -> dict[str, str]:
        """Every `traversal` to choose from, by name. Empty if there is only the one."""
        return {}

    def wording(self, query: Query) -> Wording:
        match query.kind:
            case "prop_scan":
                return self._filled(f"SELECT id FROM nodes WHERE val < {PROP_SCAN_BELOW}", query)
            case "out_edges":
                return self._filled("SELECT dst FROM edges WHERE src = {start}", query)
            case "paths" | "reach":
                return self._filled(self.traversal(query.hops), query)

    def wordings(self, query: Query) -> dict[str, Wording]:
        has_choice = query.kind in ("paths", "reach") and not is_reworded(self, "traversals")
        offered = self.traversals(query.hops) if has_choice else {}
        named = {name: self._filled(template, query) for name, template in offered.items()}
        return named or super().wordings(query)

    def counting(self, ids: str) -> str:
        return f"SELECT count(*) FROM (\n{ids}\n) AS answer"

    def _filled(self, template: str, query: Query) -> Wording:
        others = " WHERE id <> {start}" if query.kind == "reach" else ""
        ids = (template + others).format(start=self.parameter, hops=query.hops)
        return Wording(ids, self.counting(ids))
