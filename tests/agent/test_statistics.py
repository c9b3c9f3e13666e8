import numpy as np
import pytest
from scipy.stats import binomtest

from gatebench.agent.statistics import (
    CLAIM_CONFIDENCE,
    proportion_interval,
    sign_test,
    task_weighted_ratio,
)


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (3, 10), (10, 10), (1, 1), (77, 123)])
def test_intervals_and_p_values_agree_with_scipy(successes, trials):
    exact = binomtest(successes, trials)
    wilson = exact.proportion_ci(method="wilson")
    assert proportion_interval(successes, trials) == pytest.approx((wilson.low, wilson.high))
    assert sign_test(successes, trials - successes) == pytest.approx(exact.pvalue)


def test_each_task_counts_once():
    assert task_weighted_ratio([[4.0] * 30, [0.25]], seed=1).value == pytest.approx(1)


@pytest.mark.parametrize("ratios", [[[2.0]], [[2.0, 3.0, 1.0]], [[2.0]] * 15])
def test_too_few_pairs_give_no_interval(ratios):
    assert task_weighted_ratio(ratios, seed=1).interval is None


@pytest.mark.parametrize("pairs", [[5], [2] * 6, [10, 10, 10, 1, 1]])
def test_the_interval_covers_the_true_ratio_about_95_times_in_100(pairs):
    random = np.random.default_rng(5)
    effects = random.normal(size=len(pairs))
    covered = 0
    for seed in range(300):
        ratios = [
            random.lognormal(mean, 0.4, size) for mean, size in zip(effects, pairs, strict=True)
        ]
        low, high = task_weighted_ratio(ratios, seed).interval
        covered += low <= np.exp(effects.mean()) <= high
    assert 0.9 <= covered / 300 <= 0.985


def test_the_interval_keeps_its_level_on_the_fewest_pairs_that_get_one():
    draws = np.random.default_rng(5).lognormal(0, 0.4, (600, 4, 2))
    intervals = [task_weighted_ratio(ratios, 1, CLAIM_CONFIDENCE).interval for ratios in draws]
    assert sum(not low <= 1 <= high for low, high in intervals) <= 0.035 * len(draws)
