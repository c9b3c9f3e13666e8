"""The graph result file. Dashboards read it: add fields, rename none.

Fields that older harnesses do not write have defaults, so that their files load too.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, field_serializer

from gatebench.config.base import Settings
from gatebench.graph.outcomes import Measured, Outcome, Void
from gatebench.graph.receipts import Statements
from gatebench.graph.records import Reading, Record
from gatebench.graph.studies.records import DuelResult, LoadStep, Recovery

FORMAT_VERSION = 1


class Scale(Record):
    nodes: int
    edges: int | None = None
    avg_degree: float | None = None
    shape: str = "random"


class DatasetInfo(Record):
    id: str
    name: str
    fixture_hash: str
    degree: float | None = None
    seed: int | None = None
    reading: Reading | None = None
    starts: list[str]


class SystemResult(Record):
    engine: str = ""
    reuses: str | None = None
    load_seconds: float | None = None
    load_edges_per_sec: int | float | None = None
    protocol_floor_ms: float | None = None
    queries: dict[str, Annotated[Outcome, Field(union_mode="left_to_right")]]

    adapter: str | None = None
    server: str | None = None
    host: str | None = None
    measured_at: str | None = None
    # The share of the machine's cores that other work was using when timing began.
    busy_share: float | None = None
    store_bytes: int | None = None
    cold_connection_ms: float | None = None
    preparation: str | None = None
    preparation_ms: float | None = None
    integrity_violations: int = 0
    integrity_unchecked: str | None = None
    language: str = ""
    loading: str | None = None
    settings: Settings = {}
    floor_query: str | None = None
    floor_note: str | None = None
    buffers_unit: str | None = None
    statements: dict[str, Statements] = {}
    concurrent: list[LoadStep] = []
    recovery: Recovery | None = None


class Skipped(Record):
    skipped: str


class SystemFailed(Record):
    error: str


class Correctness(Record):
    answers: dict[str, Annotated[str, Field(coerce_numbers_to_str=True)]] = {}
    expected: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    agree: bool


class Method(Record):
    runs: int
    blocks: int
    cell_budget_s: float
    warmup_budget_s: float
    query_timeout_s: float


class GraphResult(Record):
    format_version: Annotated[int, Field(le=FORMAT_VERSION)] | None = None
    generated_at: datetime
    scale: Scale
    environment: dict[str, Any] = {}
    systems: dict[
        str, Annotated[Skipped | SystemFailed | SystemResult, Field(union_mode="left_to_right")]
    ]
    correctness: dict[str, Correctness] = {}
    speedup_vs: dict[str, dict[str, float | None]] = {}
    integrity_violations: int | None = 0

    dataset: DatasetInfo | None = None
    reference: str | None = None
    method: Method | None = None
    duels: list[DuelResult] = []
    # Paths from the project folder, of this result's kept copy and of its samples.
    kept_as: str | None = None
    samples: str | None = None

    @field_serializer("generated_at")
    def _with_offset(self, moment: datetime) -> str:
        return moment.isoformat()

    @property
    def ran(self) -> dict[str, SystemResult]:
        return {name: s for name, s in self.systems.items() if isinstance(s, SystemResult)}

    def timed_at(self, name: str) -> datetime:
        """Earlier than the result, if that system was not stale and so did not run again."""
        system = self.ran.get(name)
        # Only gatebench records an adapter. Another harness may write times in any form.
        moment = system.measured_at if system and system.adapter else None
        return datetime.fromisoformat(moment) if moment else self.generated_at

    def cells(self) -> Iterator[tuple[str, str, Outcome]]:
        """System, query label and outcome."""
        for name, system in self.ran.items():
            for label, outcome in system.queries.items():
                yield name, label, outcome

    def wrong_answers(self) -> list[str]:
        voids = [f"{name} {k}: {c.void}" for name, k, c in self.cells() if isinstance(c, Void)]
        disputed = [f"{k}: answers disagree" for k, c in self.correctness.items() if not c.agree]
        broken = [f"{self.integrity_violations} integrity violations"]
        return voids or disputed or (broken if self.integrity_violations else [])

    def timings(self, label: str) -> dict[str, Measured]:
        found = {name: system.queries.get(label) for name, system in self.ran.items()}
        return {name: outcome for name, outcome in found.items() if isinstance(outcome, Measured)}
