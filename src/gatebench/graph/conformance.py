"""The checks that an adapter must pass. They run on the real engine, through the real gate."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gatebench.config.graph import System
from gatebench.graph.dataset.fixture import store_fixture
from gatebench.graph.engines.registry import engine_info
from gatebench.graph.model import Graph
from gatebench.graph.orders import DRIVER
from gatebench.graph.queries import Query, queries_of
from gatebench.graph.workload.cases import FLOOR, case_of
from gatebench.graph.workload.oracle import Oracle, solve
from gatebench.measure.conformance import Checks, Finding, attempt, run_checks, scratch_target
from gatebench.measure.systems.session import Session

_DEPTHS = (1, 2, 3, 5)

# Each is a component of the one graph, and its node 0 is a start.
_SHAPES = {
    "isolated": [],
    "loop": [(0, 0), (0, 0), (0, 1), (1, 1)],
    "pair": [(0, 1), (1, 0)],
    "parallel": [(0, 1), (0, 1), (0, 1), (1, 2), (1, 2)],
    "diamond": [(0, 1), (0, 2), (1, 3), (2, 3), (3, 4), (0, 3)],
    "triangle": [(0, 1), (1, 2), (2, 0)],
    "ring": [(node, (node + 1) % 5) for node in range(5)],
    "chain": [(node, node + 1) for node in range(7)],
    "sink": [(1, 0), (2, 0), (2, 1)],
    # Wider than the pages and default row limits of the engines here.
    "hub": [*((0, node) for node in range(1, 1100)), (1099, 0)],
}
_RANDOM_SHAPES = 5
_AWKWARD_NAMES = (
    *("", " ", " padded ", "007", "1e3", "NULL", "null", "\\N", "\\.", "back\\slash\\"),
    *("it's", '"quoted"', "a,b;c|d", "tab\there", "two\nlines\r\n", "$$ $1 %s {start}"),
    *("'); DROP TABLE nodes; --", "Zoë", "東京", "🙂"),
)


def awkward_graph(seed: int) -> tuple[Graph, list[int]]:
    """Many small graphs side by side, so that one load serves them all; and a start in each."""
    rng = np.random.default_rng(seed)
    shapes = {name: np.array(edges, np.int64).reshape(-1, 2) for name, edges in _SHAPES.items()}
    for number in range(_RANDOM_SHAPES):
        shapes[f"random{number}"] = np.vstack([[0, 1], rng.integers(0, 7, (11, 2))])
    names, starts, edges = list(_AWKWARD_NAMES), [], []
    for name, shape in shapes.items():
        starts.append(len(names))
        edges.append(shape + len(names))
        names += [f"{name}-{node}" for node in range(shape.max(initial=0) + 1)]
    # Shuffled, so that an adapter which renumbers nodes, or relies on their order, is found out.
    ids = rng.permutation(len(names))
    src, dst = ids[np.vstack(edges)].T
    return Graph.build([names[i] for i in np.argsort(ids)], src, dst), ids[starts].tolist()


def conform(
    system: System, adapter: str | None = None, seed: int = 42, parent: Path | None = None
) -> Iterator[Finding]:
    """Run every check, with the store in a scratch folder under `parent`.

    `adapter`, as `module:Class`, stands in for the engine's own.
    """
    info = engine_info(system.engine)
    graph, starts = awkward_graph(seed)
    with scratch_target(system, DRIVER, info, adapter, parent) as target:
        store_fixture(graph, target.fixture, shape="file")
        oracle = solve(graph, starts, max(_DEPTHS))
        yield from run_checks(target, lambda session: _Checks(session, oracle, system))


class _Checks(Checks):
    floor = FLOOR
    noun = "graph"

    def __init__(self, session: Session, oracle: Oracle, system: System) -> None:
        self._oracle, self._own_reach = oracle, system.queries.reach
        super().__init__(session, case_of(Query("reach", 3), oracle))

    def own_checks(self) -> Iterator[Finding]:
        for query in queries_of(("classic", "reach"), _DEPTHS):
            case = case_of(query, self._oracle, self._own_reach)
            yield attempt(f"answers {query.label}", self.answers, case)
        yield attempt("runs a user's own query", self.runs_own_query)

    def runs_own_query(self) -> None:
        """The adapter's own wording is the one query known to be valid in its language."""
        query = Query("reach", 2)
        text = self.session.statements(case_of(query, self._oracle)).gated.rstrip(";")
        self.answers(case_of(query, self._oracle, text))
