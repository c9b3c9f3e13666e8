"""The clock. Every engine is timed by these loops, on the client, with its result consumed."""

import gc
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter, perf_counter_ns
from typing import Any

from gatebench.core.worker import pulse
from gatebench.graph.engines.base import Call

# Fast cells are sampled for this long in each block, beyond the least number of runs.
_BLOCK_S = 0.05
_BLOCK_SAMPLES = 200

# Times have settled when a window of calls is no more than 5% faster than the one before.
_WINDOW_S = 0.01
_WINDOW_CALLS = 5
_SETTLED_RATIO = 0.95


@dataclass
class Samples:
    """Whole rounds, each one call a start, so that every system is timed on the same mix."""

    nanoseconds: list[int] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)


def time_rounds(calls: Sequence[Call], rounds: int, samples: Samples) -> None:
    record_time, record_answer = samples.nanoseconds.append, samples.answers.append
    gc.disable()  # A collection would be charged to whichever call it interrupts.
    try:
        for call in [*calls] * rounds:
            pulse()
            started = perf_counter_ns()
            rows = call()
            ended = perf_counter_ns()
            record_time(ended - started)
            record_answer(rows)
    finally:
        gc.enable()


def warm_up(
    calls: Sequence[Call], least_calls: int, budget_s: float, round_s: float
) -> tuple[Samples, bool]:
    """Run rounds until times settle or the next one, estimated at `round_s`, would not fit."""
    samples = Samples()
    deadline = perf_counter() + budget_s
    window_began, window_start, previous = perf_counter(), 0, float("inf")
    while (began := perf_counter()) + round_s <= deadline:
        time_rounds(calls, 1, samples)
        round_s = perf_counter() - began
        done = len(samples.nanoseconds)
        if done - window_start >= _WINDOW_CALLS and perf_counter() - window_began >= _WINDOW_S:
            median = statistics.median(samples.nanoseconds[window_start:])
            if median >= previous * _SETTLED_RATIO and done >= least_calls:
                return samples, True
            window_began, window_start, previous = perf_counter(), done, median
    return samples, False


def take_samples(calls: Sequence[Call], least_calls: int, budget_s: float) -> Samples:
    """One round at least, and no further one that would pass the budget."""
    samples = Samples()
    began = perf_counter()
    while True:
        time_rounds(calls, 1, samples)
        spent, done = perf_counter() - began, len(samples.nanoseconds)
        enough = done >= least_calls and (spent >= _BLOCK_S or done >= _BLOCK_SAMPLES)
        if enough or spent * (1 + len(calls) / done) > budget_s:
            return samples
