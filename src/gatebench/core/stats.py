"""Statistics, as pure functions over arrays. Times are compared as ratios, so on a log scale."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


class Interval(NamedTuple):
    low: float
    high: float


def relative_margin(values: ArrayLike, confidence: float = 0.95) -> float | None:
    """The factor within which the geometric mean of independent `values` is known (Student's t).

    None for a single value, which says nothing about spread.
    """
    logs = np.log(np.asarray(values, dtype=float))
    if logs.size < 2:
        return None
    standard_error = logs.std(ddof=1) / np.sqrt(logs.size)
    return float(np.exp(stdtrit(logs.size - 1, (1 + confidence) / 2) * standard_error))


def interval_around(
    centre: float, block_values: ArrayLike, confidence: float = 0.95
) -> Interval | None:
    """An interval for `centre`, as wide as the scatter between blocks warrants.

    Calls on one connection are not independent, so the unit of evidence is the block.
    """
    margin = relative_margin(block_values, confidence)
    return None if margin is None else Interval(centre / margin, centre * margin)


def geometric_mean(values: ArrayLike) -> float:
    return float(np.exp(np.log(np.asarray(values, dtype=float)).mean()))
