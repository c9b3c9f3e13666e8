"""The questions that every system is asked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from gatebench.config.graph import Workload

PROP_SCAN_BELOW = 100
PROBE_ROWS = 10

Kind = Literal["reach", "paths", "out_edges", "prop_scan"]


@dataclass(frozen=True)
class Query:
    """What each kind returns, as node ids:

    reach      each node other than the start that is within `hops` edges, once
    paths      the same, and the start too if a cycle of at most `hops` edges returns to it
    out_edges  the target of each edge that leaves the start, parallel edges repeated
    prop_scan  each node whose `val` is below PROP_SCAN_BELOW
    """

    kind: Kind
    hops: int = 0

    @property
    def label(self) -> str:
        if self.kind == "prop_scan":
            return "prop_scan"
        return f"reach{self.hops}hop" if self.kind == "reach" else f"{self.hops}hop"

    @property
    def workload(self) -> Workload | None:
        if self.kind == "prop_scan":
            return None
        return "reach" if self.kind == "reach" else "classic"

    def is_deeper_than(self, other: "Query") -> bool:
        return self.workload == other.workload and self.hops > other.hops


def parse_label(label: str) -> Query | None:
    """None for a label that gatebench does not use, as in a file from another harness."""
    if label == "prop_scan":
        return Query("prop_scan")
    hops = label.removeprefix("reach").removesuffix("hop")
    if not (hops.isdecimal() and label.endswith("hop")):
        return None
    return _traversal("reach" if label.startswith("reach") else "classic", int(hops))


def queries_of(workloads: Iterable[Workload], depths: Sequence[int]) -> list[Query]:
    """Shallow before deep, so that a timeout can spare the deeper ones."""
    traversals = [_traversal(w, hops) for w in dict.fromkeys(workloads) for hops in sorted(depths)]
    return [*traversals, Query("prop_scan")]


def _traversal(workload: Workload, hops: int) -> Query:
    if workload == "reach":
        return Query("reach", hops)
    return Query("out_edges" if hops == 1 else "paths", hops)
