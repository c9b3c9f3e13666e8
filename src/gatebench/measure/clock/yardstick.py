"""How fast the machine is just now, by fixed work that no engine under test takes part in."""

import os
import platform
import sqlite3
import statistics
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from time import perf_counter
from typing import NamedTuple

import psutil

from gatebench.core.machine import cpu_model, held_to_core, usable_cores
from gatebench.core.stats import geometric_mean, rounded
from gatebench.measure.outcomes import Yardstick

# Raise this with any change to the work, or old readings would be compared with new ones.
_EDITION = 2
_WORK = (
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1000) "
    "SELECT count(*) FROM n"
)
_WORK_CALLS = 5
_ECHO_CALLS = 60


class Pace(NamedTuple):
    """A shared host slows computing and the waking of another process by different amounts."""

    work_ms: float
    echo_ms: float


def read_pace() -> Pace:
    with closing(sqlite3.connect(":memory:")) as database:
        work_ms = _median_ms(lambda: database.execute(_WORK).fetchall(), _WORK_CALLS)
    pipe = subprocess.PIPE
    with subprocess.Popen(["cat"], 0, stdin=pipe, stdout=pipe) as cat, apart_from(cat.pid):
        there, back = cat.stdin, cat.stdout
        assert there is not None
        assert back is not None
        return Pace(work_ms, _median_ms(lambda: (there.write(b"."), back.read(1)), _ECHO_CALLS))


@contextmanager
def apart_from(pid: int) -> Iterator[None]:
    """Keep off each other's core.

    An echo within one core is several times faster, so a reading would otherwise tell where the
    scheduler put the two, and not how fast the machine is.
    """
    if not hasattr(os, "sched_setaffinity") or usable_cores() < 2:
        yield
        return
    mine = psutil.Process().cpu_num()
    os.sched_setaffinity(pid, os.sched_getaffinity(0) - {mine})
    with held_to_core(mine):
        yield


def yardstick_from(around_blocks: Sequence[tuple[Pace, Pace]], call_ms: float | None) -> Yardstick:
    """`around_blocks` holds the readings just before and just after each block.

    `call_ms` is the cell's time, if each of its calls makes a round trip to a server.
    """
    versions = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    echo_ms = [rounded(geometric_mean([a.echo_ms, b.echo_ms])) for a, b in around_blocks]
    return Yardstick(
        basis=f"edition {_EDITION}, {versions}, {usable_cores()}-core, {cpu_model()}",
        work_ms=[rounded(geometric_mean([a.work_ms, b.work_ms])) for a, b in around_blocks],
        echo_ms=echo_ms,
        echo_share=rounded(min(statistics.median(echo_ms) / call_ms, 1)) if call_ms else 0,
    )


def _median_ms(call: Callable[[], object], times: int) -> float:
    seconds = []
    for _ in range(times):
        began = perf_counter()
        call()
        seconds.append(perf_counter() - began)
    return statistics.median(seconds) * 1000
