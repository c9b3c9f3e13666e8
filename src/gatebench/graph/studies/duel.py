"""A duel: two live systems, timed call by call in random order, so that drift cancels."""

import logging
import os
import platform
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gatebench.config.graph import Duel
from gatebench.core.errors import GatebenchError
from gatebench.core.files import atomic
from gatebench.core.machine import held_to_core
from gatebench.core.stats import geometric_mean, interval_around
from gatebench.graph.gate import safest_first, spared_by
from gatebench.graph.host import Host, Timed
from gatebench.graph.measure import series_of
from gatebench.graph.oracle import Oracle
from gatebench.graph.outcomes import Failed, Failure
from gatebench.graph.queries import Query
from gatebench.graph.receipts import GateReceipt, Passed, note_for_retry
from gatebench.graph.records import Record
from gatebench.graph.series import SAMPLES, Series, rounded
from gatebench.graph.session import Session
from gatebench.graph.studies.live import open_sessions
from gatebench.graph.studies.records import DuelResult, DuelVerdict, Forfeit, Paired
from gatebench.graph.target import Target

logger = logging.getLogger(__name__)

_BLOCK_PAIRS = 100
_LEAST_BLOCKS = 3


class DuelOrder(Record):
    duel: Duel
    # The baseline's, then the candidate's.
    targets: tuple[Target, Target]
    gates: tuple[Path, Path]
    oracle: Path
    queries: list[Query]
    query_timeout_s: float
    warmup_budget_s: float
    seed: int


def run_duel(order: DuelOrder, file: Path) -> DuelResult:
    """The samples go beside the result, as Parquet."""
    duel, cells, samples = order.duel, {}, SAMPLES.empty_table()
    gates = [GateReceipt.read(gate) for gate in order.gates]
    absent = [
        f"{target.system.name}: {gate.failure.error}"
        for target, gate in zip(order.targets, gates, strict=True)
        if gate.failure
    ]
    not_run = "; ".join(absent) or None
    if not not_run:
        fight = _Fight(order, gates)
        try:
            with _pinned(duel.pin):
                fight.run()
            cells, samples = fight.cells(), fight.samples()
        except Failed as failed:
            not_run = f"it could not start: {failed}"
            note_for_retry(file, not_run)
    with atomic(file.with_suffix(".parquet")) as scratch:
        pq.write_table(samples, scratch)
    result = DuelResult(
        baseline=duel.baseline,
        candidate=duel.candidate,
        margin=duel.margin,
        pinned=duel.pin,
        host=platform.node(),
        not_run=not_run,
        cells=cells,
    )
    result.write(file)
    return result


def judge(
    block_ratios: Sequence[float], margin: float, cells: int
) -> tuple[float, tuple[float, float], DuelVerdict]:
    """A difference must be both certain and larger than the margin."""
    ratio = geometric_mean(block_ratios)
    interval = interval_around(ratio, block_ratios, confidence=1 - 0.05 / cells)
    assert interval is not None
    if interval.low > 1 and ratio > margin:
        return ratio, interval, "slower"
    if interval.high < 1 and ratio < 1 / margin:
        return ratio, interval, "faster"
    within = 1 / margin <= interval.low and interval.high <= margin
    return ratio, interval, "equivalent" if within else "undecided"


@dataclass
class _Bout:
    """One query. Both series hold the same starts in the same order, so their samples pair up."""

    sides: list[Series]
    spent_s: float = 0.0

    @property
    def blocks(self) -> int:
        return len(self.sides[0].blocks)


class _Fight:
    def __init__(self, order: DuelOrder, gates: list[GateReceipt]) -> None:
        self._order = order
        self._names = [target.system.name for target in order.targets]
        self._random = random.Random(order.seed)
        self._forfeits: dict[Query, dict[str, Failure]] = {}
        self._bouts: dict[Query, _Bout] = {}
        oracle = Oracle.read(order.oracle)
        for query in safest_first(order.queries):
            cells = dict(zip(self._names, (g.cells[query.label] for g in gates), strict=True))
            refused = {n: c.verdict for n, c in cells.items() if not isinstance(c.verdict, Passed)}
            if refused:
                self._forfeits[query] = refused
            else:
                self._bouts[query] = _Bout([series_of(query, c, oracle)[0] for c in cells.values()])

    def run(self) -> None:
        while self._wanting():
            with open_sessions(self._order.targets, self._order.query_timeout_s) as sessions:
                while self._wanting() and self._take_block(sessions):
                    pass

    def cells(self) -> dict[str, Paired | Forfeit]:
        return {
            query.label: self._paired(self._bouts[query])
            if query in self._bouts
            else Forfeit(failures=self._forfeits[query])
            for query in self._order.queries
        }

    def samples(self) -> pa.Table:
        rows = [
            row
            for bout in self._bouts.values()
            for name, series in zip(self._names, bout.sides, strict=True)
            for row in replace(series, label=f"{series.label}:duel:{self._order.duel.name}").rows(
                name, platform.node()
            )
        ]
        return pa.Table.from_pylist(rows, SAMPLES)

    def _wanting(self) -> list[Query]:
        duel = self._order.duel
        return [
            query
            for query, bout in self._bouts.items()
            if bout.blocks < (duel.blocks if bout.spent_s < duel.budget_s else _LEAST_BLOCKS)
        ]

    def _take_block(self, sessions: list[Session]) -> bool:
        """False after a failure, which may have left an engine busy."""
        wanting = self._wanting()
        logger.info("%s: block %d", self._order.duel.name, self._bouts[wanting[0]].blocks + 1)
        for side in self._shuffled():
            sessions[side].connect()
        return all(self._take_pairs(query, sessions) for query in wanting)

    def _take_pairs(self, query: Query, sessions: list[Session]) -> bool:
        bout, duel = self._bouts[query], self._order.duel
        block, taken = bout.blocks, [Timed([], []), Timed([], [])]
        try:
            for side in self._shuffled():
                bout.sides[side].warm_up(sessions[side], block, self._order.warmup_budget_s)
            began = perf_counter()
            while not taken[0].counts or (
                len(taken[0].counts) < _BLOCK_PAIRS
                and perf_counter() - began < duel.budget_s / duel.blocks
            ):
                for start in bout.sides[0].starts:
                    for side in self._shuffled():
                        call = sessions[side].query(
                            Host.sample, bout.sides[side].text, [start], 1, 0
                        )
                        taken[side].nanoseconds.extend(call.nanoseconds)
                        taken[side].counts.extend(call.counts)
            for side, series in enumerate(bout.sides):
                series.checked(taken[side], sessions[side])
        except Failed as failed:
            self._forfeit(query, self._names[side], failed.failure)
            return False
        bout.spent_s += perf_counter() - began
        for series, timed in zip(bout.sides, taken, strict=True):
            series.blocks[block] = timed
        return True

    def _forfeit(self, query: Query, name: str, failure: Failure) -> None:
        for other in list(self._bouts):
            if reason := failure if other == query else spared_by(other, [(query, failure)]):
                self._forfeits[other] = {name: reason}
                del self._bouts[other]

    def _shuffled(self) -> list[int]:
        return self._random.sample([0, 1], 2)

    def _paired(self, bout: _Bout) -> Paired:
        baseline, candidate = bout.sides
        block_ratios = [
            median_ratio(timed.nanoseconds, candidate.blocks[block].nanoseconds)
            for block, timed in baseline.blocks.items()
        ]
        ratio, (low, high), verdict = judge(block_ratios, self._order.duel.margin, len(self._bouts))
        before, after = baseline.summary(), candidate.summary()
        assert before.runs is not None
        return Paired(
            ratio=rounded(ratio),
            interval=(rounded(low), rounded(high)),
            verdict=verdict,
            pairs=before.runs,
            block_ratios=list(map(rounded, block_ratios)),
            baseline_ms=before.median_ms,
            candidate_ms=after.median_ms,
        )


def median_ratio(baseline: Sequence[int], candidate: Sequence[int]) -> float:
    """The median pair's ratio. On a log scale, so that swapping the sides inverts it exactly."""
    return float(np.exp(np.median(np.log(candidate) - np.log(baseline))))


@contextmanager
def _pinned(pin: bool) -> Iterator[None]:
    """Workers and managed servers inherit the core, since they start inside this block."""
    if not pin:
        yield
        return
    if not hasattr(os, "sched_setaffinity"):
        raise GatebenchError("a duel's `pin` works only on Linux; remove it")
    with held_to_core(max(os.sched_getaffinity(0))):  # The first core tends to take the interrupts.
        yield
