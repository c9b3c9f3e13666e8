"""What the stages hand on, and the result. Only a `Timing` has a time."""

from typing import Any, Literal, Self

from gatebench.config.tables import Mode, Scenario
from gatebench.core.record import Record
from gatebench.measure import outcomes


class Failure(Record):
    """How this suite's files spell the core's failures."""

    status: Literal["void", "error", "timeout", "crashed", "not_attempted"]
    reason: str

    @classmethod
    def of(cls, failure: outcomes.Failure) -> Self:
        status = outcomes.status(failure).replace(" ", "_")
        return cls.model_validate({"status": status, "reason": outcomes.describe(failure)})


class Timing(Record):
    status: Literal["measured"] = "measured"
    samples: int
    mean_ms: float
    median_ms: float
    p95_ms: float
    p99_ms: float
    ops_per_s: float
    output_bytes: int


class Verdict(Record):
    """Whether one arm answers one scenario in one mode."""

    mode: Mode
    scenario: Scenario
    arm: str
    command: str | None
    failure: Failure | None


class Receipt(Record):
    """Of the gate, and of timing, where a cell that passed the gate can still fail."""

    format_version: int = 1
    generated_at: str
    machine: dict[str, Any]
    skipped: str | None = None
    parameters: dict[str, Any] = {}
    verdicts: list[Verdict] = []
    # Timing only. See `Metadata`.
    busy_share: float | None = None
    programs: dict[str, str] = {}
    settings: dict[str, Any] | None = None
    unread_settings: list[str] | None = None


class Cell(Record):
    mode: Mode
    scenario: Scenario
    arm: str
    command: str | None
    outcome: Timing | Failure


class Comparison(Record):
    """`ratio` is the geometric mean, over the pairs, of the arm's time over the baseline's.

    Where the method has a `margin`, the intervals of one result hold together at 95%.
    """

    mode: Mode
    scenario: Scenario
    baseline: str
    arm: str
    pairs: int
    ratio: float
    ci95_low: float | None
    ci95_high: float | None
    winner: str | None


class Metadata(Record):
    format_version: int = 1
    generated_at: str
    # Why nothing ran, and what to do about it.
    skipped: str | None
    seed: int
    backend: str
    server: str
    engine: str | None
    settings: dict[str, Any]
    snapshot: str
    content_hash: str | None
    rows: int | None
    parameters: dict[str, Any]
    arms: list[dict[str, Any]]
    method: dict[str, Any]
    machine: dict[str, Any]
    kept_as: str
    # The share of the cores that other work used as timing began.
    busy_share: float | None = None
    # Those of `settings` that the engine cannot be asked for. None: it was asked for none.
    unread_settings: list[str] | None = None


class Result(Record):
    format_version: int = 1
    metadata: Metadata
    cells: list[Cell]
    comparisons: list[Comparison]
