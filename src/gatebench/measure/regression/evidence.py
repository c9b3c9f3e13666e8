"""What two timings of one cell say: how much slower it is, and how sure that is."""

from typing import NamedTuple

from gatebench.core.stats import geometric_mean, p_slower
from gatebench.measure.outcomes import Measured


class Evidence(NamedTuple):
    # The ratio with the machine's change of speed taken out, where both sides know it.
    adjusted_ratio: float | None = None
    p_value: float | None = None


def weigh(before: Measured, after: Measured, *, by_clock: bool) -> Evidence:
    old, new = before.block_medians_ms, after.block_medians_ms
    if min(len(old), len(new)) < 2:
        return Evidence()
    was, now = before.yardstick, after.yardstick
    if by_clock or was is None or now is None or was.basis != now.basis:
        return Evidence(p_value=p_slower(old, new))
    old, new = was.in_its_units(old, was.echo_share), now.in_its_units(new, was.echo_share)
    return Evidence(geometric_mean(new) / geometric_mean(old), p_slower(old, new))
