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

from gatebench.core.errors import GatebenchError
from gatebench.core.machine import held_to_core
from gatebench.core.retry import note_for_retry
from gatebench.core.stats import rounded
from gatebench.measure.cases import safest_first, spared_by
from gatebench.measure.clock.series import SAMPLES, Series, write_samples
from gatebench.measure.contestant import Timed
from gatebench.measure.orders import DuelOrder
from gatebench.measure.outcomes import Failed, Failure
from gatebench.measure.pairing import Side, take_turns, whole_rounds
from gatebench.measure.receipts import GateReceipt, Passed
from gatebench.measure.studies.records import DuelResult, Forfeit, Paired
from gatebench.measure.systems.session import Session, open_sessions
from gatebench.measure.winners import judge

logger = logging.getLogger(__name__)

_BLOCK_PAIRS = 100
_LEAST_BLOCKS = 3


def run_duel(order: DuelOrder, file: Path) -> DuelResult:
    """The samples go beside the result, as Parquet."""
    duel, cells, samples = order.duel, {}, SAMPLES.empty_table()
    gates = [GateReceipt.read(side.gate) for side in order.sides]
    absent = [
        f"{side.target.system.name}: {gate.failure.error}"
        for side, gate in zip(order.sides, gates, strict=True)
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
    write_samples(samples, file.with_suffix(".parquet"))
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


@dataclass
class _Bout:
    """One query, with a series for each side."""

    sides: list[Series]
    spent_s: float = 0.0

    @property
    def blocks(self) -> int:
        return len(self.sides[0].blocks)


class _Fight:
    def __init__(self, order: DuelOrder, gates: list[GateReceipt]) -> None:
        self._order = order
        self._names = [side.target.system.name for side in order.sides]
        self._random = random.Random(order.seed)
        # All three by label. Both sides have the same questions, so one side's cases serve.
        self._cases = {case.label: case for case in order.sides[0].cases.build().listed}
        self._forfeits: dict[str, dict[str, Failure]] = {}
        self._bouts: dict[str, _Bout] = {}
        for case in safest_first(self._cases.values()):
            cells = dict(zip(self._names, (g.cells[case.label] for g in gates), strict=True))
            refused = {n: c.verdict for n, c in cells.items() if not isinstance(c.verdict, Passed)}
            if refused:
                self._forfeits[case.label] = refused
            else:
                self._bouts[case.label] = _Bout([Series.all_of(case, c)[0] for c in cells.values()])

    def run(self) -> None:
        targets = [side.target for side in self._order.sides]
        while self._wanting():
            with open_sessions(targets, self._order.sides[0].query_timeout_s) as sessions:
                while self._wanting() and self._take_block(sessions):
                    pass

    def cells(self) -> dict[str, Paired | Forfeit]:
        return {
            label: self._paired(self._bouts[label])
            if label in self._bouts
            else Forfeit(failures=self._forfeits[label])
            for label in self._cases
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

    def _wanting(self) -> list[str]:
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

    def _take_pairs(self, query: str, sessions: list[Session]) -> bool:
        bout = self._bouts[query]
        block, taken = bout.blocks, [Timed([], []), Timed([], [])]
        for side in self._shuffled():
            try:
                bout.sides[side].warm_up(sessions[side], block, self._order.warmup_budget_s)
            except Failed as failed:
                self._forfeit(query, side, failed.failure)
                return False
        sides = [Side(s, e.text, e.questions) for s, e in zip(sessions, bout.sides, strict=True)]
        duel, began = self._order.duel, perf_counter()
        pairs = whole_rounds(len(sides[0].questions), duel.budget_s / duel.blocks, _BLOCK_PAIRS)
        for turn in take_turns(sides, pairs, self._random, "when timed"):
            if not isinstance(turn.outcome, Timed):
                self._forfeit(query, turn.side, turn.outcome)
                return False
            taken[turn.side].nanoseconds.extend(turn.outcome.nanoseconds)
        bout.spent_s += perf_counter() - began
        for series, timed in zip(bout.sides, taken, strict=True):
            series.blocks[block] = timed
        return True

    def _forfeit(self, query: str, side: int, failure: Failure) -> None:
        for other in list(self._bouts):
            spared = spared_by(self._cases[other], [(self._cases[query], failure)])
            if reason := failure if other == query else spared:
                self._forfeits[other] = {self._names[side]: reason}
                del self._bouts[other]

    def _shuffled(self) -> list[int]:
        return self._random.sample([0, 1], 2)

    def _paired(self, bout: _Bout) -> Paired:
        baseline, candidate = bout.sides
        block_ratios = [
            median_ratio(timed.nanoseconds, candidate.blocks[block].nanoseconds)
            for block, timed in baseline.blocks.items()
        ]
        ratio, interval, verdict = judge(block_ratios, self._order.duel.margin, len(self._bouts))
        before, after = baseline.summary(), candidate.summary()
        assert before.runs is not None
        assert interval is not None
        return Paired(
            ratio=rounded(ratio),
            interval=(rounded(interval.low), rounded(interval.high)),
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
