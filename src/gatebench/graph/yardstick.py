"""How fast the machine is just now, by fixed work that no engine under test takes part in."""

import platform
import sqlite3
import statistics
import subprocess
from collections.abc import Callable, Sequence
from contextlib import closing
from time import perf_counter
from typing import NamedTuple

from gatebench.core.machine import cpu_model
from gatebench.core.stats import geometric_mean
from gatebench.graph.outcomes import Yardstick
from gatebench.graph.series import rounded

# Raise this with any change to the work, or old readings would be compared with new ones.
_EDITION = 1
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
    with subprocess.Popen(["cat"], 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cat:
        there, back = cat.stdin, cat.stdout
        assert there is not None
        assert back is not None
        return Pace(work_ms, _median_ms(lambda: (there.write(b"."), back.read(1)), _ECHO_CALLS))


def yardstick_from(around_blocks: Sequence[tuple[Pace, Pace]], echo_share: float) -> Yardstick:
    """`around_blocks` holds the readings just before and just after each block."""
    versions = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    return Yardstick(
        basis=f"yardstick {_EDITION}, {versions}, {cpu_model()}",
        work_ms=[rounded(geometric_mean([a.work_ms, b.work_ms])) for a, b in around_blocks],
        echo_ms=[rounded(geometric_mean([a.echo_ms, b.echo_ms])) for a, b in around_blocks],
        echo_share=rounded(min(echo_share, 1)),
    )


def _median_ms(call: Callable[[], object], times: int) -> float:
    seconds = []
    for _ in range(times):
        began = perf_counter()
        call()
        seconds.append(perf_counter() - began)
    return statistics.median(seconds) * 1000
