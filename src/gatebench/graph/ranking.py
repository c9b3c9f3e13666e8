"""Which of several separately timed systems is fastest, if any can be said to be."""

from collections.abc import Mapping
from dataclasses import dataclass

from gatebench.graph.outcomes import Measured

# Systems are timed minutes apart, and unchanged code drifts by up to 12% in that time. A block
# interval cannot see drift that outlasts the job, so a smaller lead names no winner.
NOISE_RATIO = 1.15


@dataclass(frozen=True)
class Ranking:
    # The lowest median, and every system that is within the noise of it.
    leaders: list[str]
    # The best of the others, and its median over the lowest.
    runner_up: str | None
    lead: float | None


def rank(timings: Mapping[str, Measured]) -> Ranking:
    best, *others = sorted(timings, key=lambda name: timings[name].median_ms)
    behind = [name for name in others if clearly_slower(timings[name], timings[best])]
    leaders = [best, *(name for name in others if name not in behind)]
    if not behind:
        return Ranking(leaders, None, None)
    return Ranking(leaders, behind[0], timings[behind[0]].median_ms / timings[best].median_ms)


def clearly_slower(slow: Measured, fast: Measured) -> bool:
    beyond_drift = slow.median_ms > fast.median_ms * NOISE_RATIO > 0
    return beyond_drift and _plausible_range(slow)[0] > _plausible_range(fast)[1]


def _plausible_range(timing: Measured) -> tuple[float, float]:
    """A slow cell may have too few blocks for an interval. The samples' own range stands in."""
    return timing.ci95_ms or (timing.min_ms or timing.median_ms, timing.p95_ms or timing.median_ms)
