"""What one client does under concurrent load. It runs in that client's worker process."""

import time
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, repeat

import numpy as np
from numpy.typing import NDArray

from gatebench.core.worker import pulse
from gatebench.graph.host import Host, count_in

NO_COUNT = -1


@dataclass(frozen=True)
class Shift:
    """Moments are `time.monotonic()`, which all processes of a machine share."""

    begin: float
    end: float
    # With a fixed arrival rate: when each request is due.
    schedule: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class Driven:
    # In rounds over the starts.
    counts: NDArray[np.int64]
    # From when each request was due. Those that were never sent come last.
    latencies_s: NDArray[np.float64]
    longest_call_s: float
    ended: float
    cpu_s: float


def drive(host: Host, text: str, starts: Sequence[int], shift: Shift) -> Driven:
    calls = host.calls(text, starts)
    counts, latencies_s, longest_s = array("q"), array("d"), 0.0
    # A client that falls behind gets as long again to catch up.
    cut_off = shift.end + (0 if shift.schedule is None else shift.end - shift.begin)
    schedule = repeat(None) if shift.schedule is None else shift.schedule
    ended = _wait_until(shift.begin)
    cpu_began = time.process_time()
    for due, call in zip(schedule, cycle(calls)):
        if counts and ended >= cut_off:
            break
        began = _wait_until(due or 0)
        rows = call()
        ended = time.monotonic()
        latencies_s.append(ended - (due or began))
        longest_s = max(longest_s, ended - began)
        counts.append(NO_COUNT if (count := count_in(rows)) is None else count)
    cpu_s = time.process_time() - cpu_began
    if shift.schedule is not None:
        latencies_s.extend(ended - shift.schedule[len(counts) :])
    return Driven(np.array(counts), np.array(latencies_s), longest_s, ended, cpu_s)


def _wait_until(moment: float) -> float:
    pulse()
    while (now := time.monotonic()) < moment:
        time.sleep(min(moment - now, 0.5))  # In slices, since waiting is no query's time.
        pulse()
    return now
