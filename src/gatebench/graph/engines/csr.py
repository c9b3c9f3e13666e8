"""The floor of the deep-traversal study: compiled breadth-first search over arrays in memory."""

import re
from collections.abc import Callable

import numba
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gatebench.core.errors import GatebenchError
from gatebench.graph.engines.base import Call, Engine, Wording
from gatebench.graph.model import Graph
from gatebench.graph.queries import PROP_SCAN_BELOW, Query

Nodes = NDArray[np.int32]

_STATEMENT = re.compile(r"(count )?(?:(reach|paths) (\d+) from (\d+)|edges from (\d+)|val < (\d+))")


@numba.njit("i8(i8[::1], i4[::1], b1[::1], i4[::1], i8, i8, b1)", cache=True, nogil=True)
def _search(
    offsets: NDArray[np.int64],
    targets: Nodes,
    seen: NDArray[np.bool_],
    queue: Nodes,
    start: int,
    hops: int,
    cycles: bool,
) -> int:
    """Put the nodes found in `queue`, after the start, and return how many there are."""
    queue[0] = start
    seen[start] = not cycles
    head, tail, depth = 0, 1, 0
    while head < tail and depth < hops:
        level_end = tail
        for node in queue[head:level_end]:
            for target in targets[offsets[node] : offsets[node + 1]]:
                if not seen[target]:
                    seen[target] = True
                    queue[tail] = target
                    tail += 1
        head = level_end
        depth += 1
    for node in queue[:tail]:
        seen[node] = False
    return tail - 1


class Csr(Engine):
    errors = ()
    language = "text"
    floor = "1"
    floor_note = "a Python call that returns a constant, since there is no protocol"
    loading = "compressed sparse rows: each node's targets lie together in one array"

    def create(self) -> None:
        for name in ("adjacency.npz", "names.parquet"):
            (self.site.folder / name).unlink(missing_ok=True)

    def connect(self, timeout_s: float) -> None:
        if self.site.settings:
            raise GatebenchError("csr has no `settings`; remove them")

    def close(self) -> None:
        pass

    def version(self) -> str:
        return f"CSR arrays, compiled by Numba {numba.__version__}"

    def load(self, graph: Graph) -> None:
        degrees = np.bincount(graph.src, minlength=len(graph.nodes))
        by_val = graph.nodes.sort_by("val")
        np.savez(
            self.site.folder / "adjacency.npz",
            offsets=np.concatenate([[0], np.cumsum(degrees)]),
            targets=graph.dst[np.argsort(graph.src, kind="stable")].astype(np.int32),
            ids=by_val["id"].to_numpy(),
            vals=by_val["val"].to_numpy(),
        )
        pq.write_table(by_val.select(["name"]), self.site.folder / "names.parquet")

    def prepare(self) -> str | None:
        with np.load(self.site.folder / "adjacency.npz") as stored:
            self.offsets, self.targets = stored["offsets"], stored["targets"]
            self.ids, self.vals = stored["ids"], stored["vals"]
        self.seen = np.zeros(self.ids.size, np.bool_)
        self.queue = np.empty(self.ids.size + 1, np.int32)
        return "reading the arrays into memory"

    def read_back(self) -> Graph:
        self.prepare()
        sources = np.repeat(np.arange(self.offsets.size - 1), np.diff(self.offsets))
        edges = pa.table({"src": sources, "dst": self.targets})
        names = pq.read_table(self.site.folder / "names.parquet")["name"]
        return Graph(pa.table({"id": self.ids, "val": self.vals, "name": names}), edges)

    def wording(self, query: Query) -> Wording:
        fixed = {"prop_scan": f"val < {PROP_SCAN_BELOW}", "out_edges": "edges from {start}"}
        ids = fixed.get(query.kind, f"{query.kind} {query.hops} from {{start}}")
        return Wording(ids, self.counting(ids))

    def counting(self, ids: str) -> str:
        return f"count {ids}"

    def bind(self, text: str, start: int) -> Call:
        if text == self.floor:
            return lambda: [(1,)]
        parts = _STATEMENT.fullmatch(text)
        # Compiled code checks no bounds, so the only start it gets is the harness's own.
        if parts is None or int(parts[4] or parts[5] or start) != start:
            raise GatebenchError("csr has no query language; it takes `reach {hops} from {start}`")
        find = self._finder(start, kind=parts[2], hops=parts[3], below=parts[6])
        if parts[1]:
            return lambda: [(len(find()),)]
        return lambda: find().reshape(-1, 1).tolist()

    def _finder(
        self, start: int, kind: str | None, hops: str, below: str | None
    ) -> Callable[[], NDArray[np.integer]]:
        offsets, targets, queue = self.offsets, self.targets, self.queue
        if kind is not None:
            arguments = (offsets, targets, self.seen, queue, start, int(hops), kind == "paths")
            return lambda: queue[1 : 1 + _search(*arguments)]
        if below is not None:
            limit = int(below)
            return lambda: self.ids[: self.vals.searchsorted(limit)]
        return lambda: targets[offsets[start] : offsets[start + 1]]
