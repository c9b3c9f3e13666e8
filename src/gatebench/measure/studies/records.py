"""What the studies record. As with a cell, an outcome that is a failure has no time."""

from gatebench.core.record import Record
from gatebench.measure.outcomes import Failure
from gatebench.measure.winners import Verdict


class Paired(Record):
    """The candidate's time over the baseline's."""

    ratio: float
    # The intervals of one duel hold together with 95% confidence.
    interval: tuple[float, float]
    verdict: Verdict
    pairs: int
    block_ratios: list[float]
    baseline_ms: float
    candidate_ms: float


class Forfeit(Record):
    # By system.
    failures: dict[str, Failure]


class DuelResult(Record):
    format_version: int = 1
    baseline: str
    candidate: str
    margin: float
    pinned: bool
    fails_regression: bool = True
    host: str | None = None
    not_run: str | None = None
    cells: dict[str, Paired | Forfeit] = {}


class Served(Record):
    requests: int
    per_second: float
    p50_ms: float
    p95_ms: float
    p99_ms: float
    max_ms: float
    # Due, but unsent when time ran out. Each counts with the wait that it had by then.
    unsent: int
    # The clients' CPU time, as a share of what their cores could give. None if the engine is
    # embedded, since it then runs in the clients.
    client_cpu: float | None


class LoadStep(Record):
    query: str
    clients: int
    # None: each client sends its next request as soon as it has an answer.
    arrival_rate: float | None
    outcome: Served | Failure


class LoadSteps(Record):
    format_version: int = 1
    steps: list[LoadStep]


class Recovered(Record):
    # From the kill. None if no right answer came.
    first_right_answer_s: float | None
    # None if the data could not be read back.
    hash_survived: bool | None = None
    problems: list[str]


class Recovery(Record):
    format_version: int = 1
    query: str | None
    clients: int
    outcome: Recovered | Failure
