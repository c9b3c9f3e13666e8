"""Ontological's storage functions, called from SQL with no Cypher compiler in between."""

from typing import ClassVar

from gatebench.graph.engines.base import Wording
from gatebench.graph.engines.ontological import OntologicalStore
from gatebench.graph.queries import PROP_SCAN_BELOW, Query


class Reach(OntologicalStore):
    """A breadth-first search in compiled code, over the adjacency table."""

    function: ClassVar[str] = "og_reach({start}, {types}, 'o', 1, {hops})"
    repeats_nodes: ClassVar[bool] = False

    def wording(self, query: Query) -> Wording:
        ids = self.ids(query)
        return Wording(ids, self.counting(ids))

    def ids(self, query: Query) -> str:
        at = self.layout
        start, types = f"{at.first_node} + $1", f"ARRAY[{at.edge_type}]"
        if query.kind == "prop_scan":
            return f"SELECT p_nid FROM og_data.n_{at.node_type} WHERE p_val < {PROP_SCAN_BELOW}"
        if query.kind == "out_edges":
            return f"SELECT nbr - {at.first_node} FROM og_expand({start}, {types}, 'o')"
        select = "SELECT DISTINCT" if self.repeats_nodes else "SELECT"
        source = self.function.format(start=start, types=types, hops=query.hops)
        others = f"\nWHERE node <> {start}" if query.kind == "reach" else ""
        return f"{select} node - {at.first_node}\nFROM {source}{others}"


class Raw(Reach):
    """The storage path that a caller would choose: one expansion for one hop, else `og_reach`."""

    always_checks = True

    def ids(self, query: Query) -> str:
        if query != Query("reach", 1):
            return super().ids(query)
        neighbours = super().ids(Query("out_edges", 1))
        return f"SELECT DISTINCT id FROM ({neighbours}) AS near (id) WHERE id <> $1"


class Vlp(Reach):
    """Lists every trail."""

    function = "og_vlp({start}, {types}, 'o', 1, {hops})"
    repeats_nodes = True


class ReachSql(Reach):
    """A recursive CTE that visits a node once for each depth."""

    function = "og_reach_sql({start}, {types}, 'o', 1, {hops})"


class Csr(Reach):
    """A breadth-first search over arrays that each connection builds in its own memory."""

    function = "og_csr_reach({start}, 1, {hops})"
    pages_unit = None

    def prepare(self) -> str | None:
        with self.without_timeout():
            self.db.execute(f"SELECT og_csr_build(ARRAY[{self.layout.edge_type}], 'o')")
        return "og_csr_build"
