"""When one system may be called faster than another: if that is certain, and past a margin."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

from gatebench.config.measuring import PAIRED_MARGIN
from gatebench.core.stats import Interval, geometric_mean, interval_around
from gatebench.measure.outcomes import Measured

# Systems are timed minutes apart, and unchanged code drifts by up to 12% in that time. A block
# interval cannot see drift that outlasts the job, so a smaller lead names no winner.
NOISE_RATIO = 1.15

Verdict = Literal["faster", "slower", "equivalent", "undecided"]


def verdict_on(
    ratio: float, interval: tuple[float, float] | None, margin: float = PAIRED_MARGIN
) -> Verdict:
    """On a ratio of two times. One without an interval decides nothing."""
    if interval is None:
        return "undecided"
    low, high = interval
    if low > 1 and ratio > margin:
        return "slower"
    if high < 1 and ratio < 1 / margin:
        return "faster"
    return "equivalent" if 1 / margin <= low and high <= margin else "undecided"


def judge(ratios: ArrayLike, margin: float, cells: int) -> tuple[float, Interval | None, Verdict]:
    """On independent ratios of paired times. The intervals of `cells` hold together at 95%."""
    ratio = geometric_mean(ratios)
    interval = interval_around(ratio, ratios, confidence=1 - 0.05 / cells)
    return ratio, interval, verdict_on(ratio, interval, margin)


@dataclass(frozen=True)
class Ranking:
    # The lowest median, and every system that is within the noise of it.
    leaders: list[str]
    # The best of the others, and its median over the lowest.
    runner_up: str | None
    lead: float | None


def rank(timings: Mapping[str, Measured]) -> Ranking:
    """Of systems that were timed apart."""
    best, *others = sorted(timings, key=lambda name: timings[name].median_ms)
    behind = [name for name in others if clearly_slower(timings[name], timings[best])]
    leaders = [best, *(name for name in others if name not in behind)]
    if not behind:
        return Ranking(leaders, None, None)
    return Ranking(leaders, behind[0], timings[behind[0]].median_ms / timings[best].median_ms)


def clearly_slower(slow: Measured, fast: Measured) -> bool:
    (slow_low, slow_high), (fast_low, fast_high) = map(_plausible_range, (slow, fast))
    if min(fast.median_ms, fast_low) <= 0:
        return False
    interval = slow_low / fast_high, slow_high / fast_low
    return verdict_on(slow.median_ms / fast.median_ms, interval, NOISE_RATIO) == "slower"


def _plausible_range(timing: Measured) -> tuple[float, float]:
    """A slow cell may have too few blocks for an interval. The samples' own range stands in."""
    return timing.ci95_ms or (timing.min_ms or timing.median_ms, timing.p95_ms or timing.median_ms)
