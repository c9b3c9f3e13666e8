"""The statistics of the agent report, as pure functions."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, ndtr, stdtrit

from gatebench.core.stats import Interval

CONFIDENCE = 0.95
# A report claims that an arm is more accurate, and that one is faster. The two hold together.
CLAIM_CONFIDENCE = 1 - (1 - CONFIDENCE) / 2
RESAMPLES = 4000
# With fewer pairs than this, resampling them says little about their spread.
LEAST_PAIRS = 5


class Ratio(NamedTuple):
    value: float
    interval: Interval | None


def proportion_interval(successes: int, trials: int) -> Interval:
    """Wilson's interval, which stays honest at 0% and 100%."""
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    centre = (successes + z**2 / 2) / (trials + z**2)
    half = z * np.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    low, high = float(centre - half), float(centre + half)
    return Interval(low if successes else 0.0, high if successes < trials else 1.0)


def sign_test(wins: int, losses: int) -> float:
    """The two-sided p-value over the pairs in which just one arm succeeded (McNemar's exact)."""
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5))) if wins + losses else 1


def task_weighted_ratio(
    ratios_by_task: Sequence[Sequence[float]], seed: int, confidence: float = CONFIDENCE
) -> Ratio:
    """The geometric mean in which each task counts once, however many pairs it has.

    The tasks are fixed, so the bootstrap resamples pairs within each task.
    """
    logs = [np.log(np.asarray(ratios, dtype=float)) for ratios in ratios_by_task]
    centre = float(np.mean([task.mean() for task in logs]))
    freedom = sum(task.size - 1 for task in logs)
    if freedom + 1 < LEAST_PAIRS:
        return Ratio(float(np.exp(centre)), None)

    # A plain bootstrap is too narrow on few pairs. So residuals are scaled to the spread that they
    # estimate, and the tails are those of Student's t.
    residuals = [
        (task - task.mean()) * np.sqrt(task.size / (task.size - 1))
        for task in logs
        if task.size > 1
    ]
    pooled = np.concatenate(residuals)
    # One pair shows no spread of its own, so its task borrows the others'.
    draws = [(own, own.size) for own in residuals] + [(pooled, 1)] * (len(logs) - len(residuals))
    random = np.random.default_rng(seed)
    shifts = np.zeros(RESAMPLES)
    for source, size in draws:
        for _ in range(size):
            shifts += random.choice(source, RESAMPLES) / (size * len(logs))
    t = stdtrit(freedom, (1 + confidence) / 2)
    below, above = np.quantile(shifts, [ndtr(-t), ndtr(t)])
    # Resampled residuals cannot reach far tails, so Student's own interval is the least.
    least = t * shifts.std()
    low, high = np.exp(centre + np.array([min(below, -least), max(above, least)]))
    return Ratio(float(np.exp(centre)), Interval(float(low), float(high)))
