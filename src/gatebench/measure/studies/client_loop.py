"""What one client does under concurrent load. It runs in that client's worker process."""

import time
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatebench.core.worker import pulse
from gatebench.measure.systems.runner import Runner


@dataclass(frozen=True)
class Shift:
    """Moments are `time.monotonic()`, which all processes of a machine share."""

    begin: float
    end: float
    # With a fixed arrival rate: when each request is due.
    schedule: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class Driven:
    # In rounds over the questions.
    replies: list[Any]
    # From when each request was due. Those that were never sent come last.
    latencies_s: NDArray[np.float64]
    longest_call_s: float
    ended: float
    cpu_s: float


def drive(runner: Runner, text: str, arguments: Sequence[Any], shift: Shift) -> Driven:
    calls, samples = runner.calls(text, arguments), runner.new_samples(text, arguments)
    latencies_s, longest_s = array("d"), 0.0
    # A client that falls behind gets as long again to catch up.
    cut_off = shift.end + (0 if shift.schedule is None else shift.end - shift.begin)
    schedule = repeat(None) if shift.schedule is None else shift.schedule
    ended = _wait_until(shift.begin)
    cpu_began = time.process_time()
    for due, (position, call) in zip(schedule, cycle(enumerate(calls))):
        if latencies_s and ended >= cut_off:
            break
        began = _wait_until(due or 0)
        rows = call()
        ended = time.monotonic()
        latencies_s.append(ended - (due or began))
        longest_s = max(longest_s, ended - began)
        samples.note(position, rows)
        del rows  # Or freeing it would count towards the next call.
    cpu_s = time.process_time() - cpu_began
    if shift.schedule is not None:
        latencies_s.extend(ended - shift.schedule[len(samples.answers) :])
    replies = runner.to_send(text, arguments, samples).replies
    return Driven(replies, np.array(latencies_s), longest_s, ended, cpu_s)


def _wait_until(moment: float) -> float:
    pulse()
    while (now := time.monotonic()) < moment:
        time.sleep(min(moment - now, 0.5))  # In slices, since waiting is no query's time.
        pulse()
    return now
