"""The checks that an adapter must pass. They run on the real engine, through the real gate."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gatebench.config.graph import System
from gatebench.core.fingerprint import digest
from gatebench.graph.engines.base import Wording
from gatebench.graph.engines.registry import engine_info
from gatebench.graph.fixture import store_fixture
from gatebench.graph.gate import difference, from_start, starts_of
from gatebench.graph.host import Host
from gatebench.graph.model import Graph
from gatebench.graph.oracle import solve
from gatebench.graph.outcomes import Failed, Timeout, Void, status
from gatebench.graph.queries import PROBE_ROWS, Query, queries_of
from gatebench.graph.receipts import Integrity
from gatebench.graph.series import Expectation, Series
from gatebench.graph.session import Session, open_session
from gatebench.graph.target import Target

_QUERY_TIMEOUT_S = 120.0
_SHORT_TIMEOUT_S = 0.2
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


@dataclass(frozen=True)
class Finding:
    check: str
    # None if the check passed.
    problem: str | None = None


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
    with tempfile.TemporaryDirectory(prefix="gatebench-conform-", dir=parent) as folder:
        target = Target(
            system=system,
            adapter=adapter or info.adapter,
            server=info.server,
            needs=info.needs,
            fixture=Path(folder, "fixture", "fixture.json"),
            store=Path(folder, "store"),
            load_timeout_s=600,
        )
        store_fixture(graph, target.fixture, shape="file")
        # One name for every run, or each would leave another database on an external server.
        database = f"gatebench_conform_{digest(system.name)}"
        try:
            with open_session(target, _QUERY_TIMEOUT_S, database) as session:
                yield from _Checks(session, graph, starts).run()
        except Failed as failed:
            yield Finding("the server starts", str(failed))


class _Checks:
    def __init__(self, session: Session, graph: Graph, starts: list[int]) -> None:
        self.session = session
        self.oracle = solve(graph, starts, max(_DEPTHS))

    def run(self) -> Iterator[Finding]:
        loaded = _finding("loads, and reads back the same graph", self.loads)
        yield loaded
        if loaded.problem:
            return
        yield _finding("knows which graph it holds", self.is_marked)
        yield _finding("states its version and has a floor", self.describes_itself)
        for query in queries_of(("classic", "reach"), _DEPTHS):
            yield _finding(f"answers and counts {query.label}", self.answers, query)
        yield _finding("counts pages if it says so", self.counts_pages)
        yield _finding("counts a user's own query", self.counts_own_query)
        yield _finding("times out, and then answers", self.survives_timeout)
        yield _finding("holds the same graph afterwards", self.is_unchanged)
        yield _finding("starts empty when it is loaded again", self.loads_again)

    def loads(self) -> None:
        _require_sound(self.session.load()[1])

    def loads_again(self) -> None:
        self.loads()
        self.answers(Query("reach", 2))

    def is_unchanged(self) -> None:
        _require_sound(self.session.inspect())

    def is_marked(self) -> None:
        _require(self.session.is_loaded(), "`holds` did not return what `mark` recorded")

    def describes_itself(self) -> None:
        described = self.session.query(Host.describe)
        _require(any(map(str.isdigit, described.engine)), f"{described.engine!r} is no version")
        self._require_counts(described.floor_query, [Expectation(0, 1, "the floor")])

    def answers(self, query: Query) -> None:
        own_text = self.session.target.system.queries.reach if query.kind == "reach" else None
        self._require_right(query, self.session.query(Host.wording, query, own_text))

    def counts_pages(self) -> None:
        unit = self.session.query(Host.describe).buffers_unit
        text = self.session.query(Host.wording, Query("reach", 2), None).count
        pages = self.session.query(Host.pages, text, self.oracle.starts[-1])
        _require(bool(pages) == bool(unit), f"`pages` gave {pages}, and `pages_unit` is {unit!r}")

    def counts_own_query(self) -> None:
        """The adapter's own wording is the one query known to be valid in its language."""
        query = Query("reach", 2)
        text = self.session.query(Host.wording, query, None).ids.rstrip(";")
        self._require_right(query, self.session.query(Host.wording, query, text))

    def survives_timeout(self) -> None:
        query = Query("reach", 3)
        wording = self.session.query(Host.wording, query, None)
        self.session.query_timeout_s = _SHORT_TIMEOUT_S
        try:
            self.session.connect()
            self.session.query(_overrun, wording.count, self.oracle.starts[-1])
        except Failed as failed:
            if not isinstance(failed.failure, Timeout):
                raise
        finally:
            self.session.query_timeout_s = _QUERY_TIMEOUT_S
        self._require_right(query, wording)

    def _require_right(self, query: Query, wording: Wording) -> None:
        counts = []
        for start in starts_of(query, self.oracle):
            subject = from_start(query, start, self.oracle)
            expected = self.oracle.expected(query, start)
            wrong = difference(self.session.query(Host.ids, wording.ids, start)[0], expected)
            _require(wrong is None, f"{subject} {wrong}")
            counts.append(Expectation(start, expected.size, subject))
        self._require_counts(wording.count, counts)
        if wording.probe is not None:
            capped = [Expectation(c.start, min(c.count, PROBE_ROWS), "the probe") for c in counts]
            self._require_counts(wording.probe, capped)

    def _require_counts(self, text: str, expectations: list[Expectation]) -> None:
        series = Series("", text, expectations)
        series.checked(self.session.query(Host.sample, text, series.starts, 1, 0), self.session)


def _overrun(host: Host, text: str, start: int) -> None:
    """No one query is slow on every engine. So repeat one until the deadline cuts it off."""
    call = host.engine.bind(text.replace("{start}", str(start)), start)
    while True:
        call()


def _finding(check: str, run: Callable[..., None], *arguments: object) -> Finding:
    try:
        run(*arguments)
    except Failed as failed:
        return Finding(check, f"{status(failed.failure)}: {failed}")
    return Finding(check)


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise Failed(Void(void=problem))


def _require_sound(integrity: Integrity) -> None:
    _require(not integrity.violations, integrity.verdict)
