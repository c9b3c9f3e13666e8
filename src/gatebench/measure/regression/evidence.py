"""What two timings of one cell say: how much slower it is, and how sure that is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gatebench.core.stats import geometric_mean, p_slower
from gatebench.measure.outcomes import Measured, Yardstick


class Evidence(NamedTuple):
    # The ratio with the machine's change of speed taken out, where both sides know it.
    adjusted_ratio: float | None = None
    p_value: float | None = None


def weigh(before: Measured, after: Measured, *, by_clock: bool) -> Evidence:
    old, new = np.array(before.block_medians_ms), np.array(after.block_medians_ms)
    if min(old.size, new.size) < 2:
        return Evidence()
    was, now = before.yardstick, after.yardstick
    if by_clock or was is None or now is None or was.basis != now.basis:
        return Evidence(p_value=p_slower(old, new))
    # One share for both sides, or a slowdown would change the unit that it is measured in.
    old, new = old / _units(was, was.echo_share), new / _units(now, was.echo_share)
    return Evidence(geometric_mean(new) / geometric_mean(old), p_slower(old, new))


def _units(yardstick: Yardstick, echo_share: float) -> NDArray[np.float64]:
    return np.power(yardstick.work_ms, 1 - echo_share) * np.power(yardstick.echo_ms, echo_share)
