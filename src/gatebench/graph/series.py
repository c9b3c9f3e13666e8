"""One statement's samples across blocks. Every call, warm-up included, is checked."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
import pyarrow as pa

from gatebench.config.graph import Sampling
from gatebench.core.stats import interval_around
from gatebench.graph.host import Host, Timed
from gatebench.graph.outcomes import Failed, Measured, Timeout, Void
from gatebench.graph.session import Session

SAMPLES = pa.schema(
    [
        ("system", pa.string()),
        ("host", pa.string()),
        ("query", pa.string()),
        ("block", pa.int32()),
        ("warmup", pa.bool_()),
        ("start", pa.int64()),
        ("ms", pa.float64()),
    ]
)

# From two blocks, Student's t gives intervals that span orders of magnitude.
_LEAST_BLOCKS_FOR_INTERVAL = 3


@dataclass(frozen=True)
class Expectation:
    start: int
    count: int
    # Opens the message if the count is wrong.
    subject: str = "it"

    def check(self, count: int | None, occasion: str) -> None:
        if count != self.count:
            said = "no count" if count is None else f"{count:,}"
            wrong = f"returned {said} where {self.count:,} is right"
            raise Failed(Void(void=f"{occasion}, {self.subject} {wrong}"))


@dataclass
class Series:
    label: str
    text: str
    expectations: list[Expectation]
    # An estimate of one call for each start.
    round_s: float = 0.0
    settled: bool = True
    warmups: dict[int, Timed] = field(default_factory=dict)
    blocks: dict[int, Timed] = field(default_factory=dict)

    @property
    def starts(self) -> list[int]:
        return [expectation.start for expectation in self.expectations]

    def wants_more(self, sampling: Sampling) -> bool:
        return not self.blocks or self.round_s <= sampling.cell_budget_s - _seconds(self.blocks)

    def warm_up(self, session: Session, block: int, budget_s: float) -> None:
        # Half of what is left, so that the first block, where a JIT compiler works, gets the most.
        # An engine may stretch the first. That must not leave its later connections cold.
        spent = [timed.seconds for timed in self.warmups.values()]
        warmup_s = (budget_s - min(sum(spent[:1]), budget_s / 2) - sum(spent[1:])) / 2
        warmup, settled = session.query(
            Host.warm_up, self.text, self.starts, warmup_s, self.round_s, first=block == 0
        )
        self.warmups[block] = self.checked(warmup, session)
        self.settled = settled if block == 0 else self.settled or settled

    def take_block(self, session: Session, block: int, sampling: Sampling) -> None:
        self.warm_up(session, block, sampling.warmup_budget_s)
        blocks_left = sampling.blocks - block
        taken = sum(len(timed.nanoseconds) for timed in self.blocks.values())
        least = math.ceil((sampling.runs - taken) / blocks_left)
        least = max(least, math.ceil(sampling.runs / sampling.blocks))
        budget_s = (sampling.cell_budget_s - _seconds(self.blocks)) / blocks_left
        timed = session.query(Host.sample, self.text, self.starts, least, budget_s)
        self.blocks[block] = self.checked(timed, session)
        self.round_s = timed.seconds * len(self.starts) / len(timed.nanoseconds)

    def checked(self, timed: Timed, session: Session) -> Timed:
        for count, expected in zip(timed.counts, cycle(self.expectations)):
            expected.check(count, "when timed")
        if max(timed.nanoseconds, default=0) / 1e9 > session.query_timeout_s:
            raise Failed(Timeout(timeout_s=session.query_timeout_s))
        return timed

    def summary(self) -> Measured:
        blocks = [np.array(timed.nanoseconds) / 1e6 for timed in self.blocks.values()]
        samples = np.concatenate(blocks)
        median = float(np.median(samples))
        block_medians = [rounded(np.median(block)) for block in blocks]
        enough = len(blocks) >= _LEAST_BLOCKS_FOR_INTERVAL
        interval = interval_around(median, block_medians) if enough else None
        return Measured(
            median_ms=rounded(median),
            p95_ms=rounded(np.percentile(samples, 95)),
            min_ms=rounded(samples.min()),
            runs=samples.size,
            ci95_ms=interval and (rounded(interval.low), rounded(interval.high)),
            block_medians_ms=block_medians,
            settled=self.settled,
        )

    def rows(self, system: str, host: str) -> Iterator[dict[str, object]]:
        for warmup, phase in ((True, self.warmups), (False, self.blocks)):
            for block, timed in phase.items():
                for nanoseconds, start in zip(timed.nanoseconds, cycle(self.starts)):
                    values = (system, host, self.label, block, warmup, start, nanoseconds / 1e6)
                    yield dict(zip(SAMPLES.names, values, strict=True))


def rounded(value: float | np.floating) -> float:
    """Six digits are more than any clock here can defend."""
    return float(f"{value:.6g}")


def _seconds(phase: dict[int, Timed]) -> float:
    return sum(timed.seconds for timed in phase.values())
