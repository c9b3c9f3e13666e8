"""From reviewed trials to accuracy, time ratios and effort."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

from gatebench.agent.records import Slot, Status, Tokens, Trial
from gatebench.agent.statistics import CONFIDENCE, proportion_interval, task_weighted_ratio
from gatebench.core.stats import Interval

Item = TypeVar("Item")
Group = TypeVar("Group", bound=Hashable)


class Attempt(Trial):
    """A trial as it is judged today: `status` is after scoring and review."""

    round_number: int
    recorded_status: Status
    cost: float | None
    # Where its transcript is, from the project's folder.
    folder: str

    @property
    def judged(self) -> bool:
        """A provider's failure says nothing about the solver."""
        return self.status != "infra_error"


Pair = tuple[Attempt, Attempt]


@dataclass(frozen=True)
class Accuracy:
    """`judged`, `provider_failures` and `not_run` add up to the trials that were scheduled."""

    successes: int
    judged: int
    pending: int
    provider_failures: int
    not_run: int
    rate: float | None
    interval: Interval | None


@dataclass(frozen=True)
class TimeRatio:
    """The second arm's time divided by the first's."""

    pairs: int
    tasks: int
    median_ms: tuple[float, float]
    value: float
    interval: Interval | None


@dataclass(frozen=True)
class Effort:
    """Medians are over judged attempts. Totals are over all, since all were paid for."""

    attempts: int
    median_calls: float | None
    median_tokens: float | None
    median_wall_ms: float | None
    median_tool_ms: float | None
    median_non_tool_ms: float | None
    calls: int
    failed_calls: int
    stream_retries: int
    tokens: Tokens | None
    cost: float | None


def grouped(items: Iterable[Item], key: Callable[[Item], Group]) -> defaultdict[Group, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def after_retries(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Each trial's latest attempt, except that a provider's failure replaces no judged one."""
    places = grouped(attempts, lambda attempt: (attempt.pair_id, attempt.arm))
    return [max(tries, key=lambda one: (one.judged, one.round_number)) for tries in places.values()]


def accuracy(attempts: Sequence[Attempt], scheduled: Sequence[Slot]) -> Accuracy:
    judged = sum(attempt.judged for attempt in attempts)
    successes = sum(attempt.status == "success" for attempt in attempts)
    return Accuracy(
        successes=successes,
        judged=judged,
        pending=sum(attempt.status == "evidence_pending" for attempt in attempts),
        provider_failures=len(attempts) - judged,
        not_run=len(scheduled) - len(attempts),
        rate=successes / judged if judged else None,
        interval=proportion_interval(successes, judged) if judged else None,
    )


def timed_pairs(attempts: Iterable[Attempt], arms: Sequence[str]) -> list[Pair]:
    """The pairs in which both arms succeeded in one round, on one host. A pair counts once."""
    successes = sorted((a for a in attempts if a.status == "success"), key=lambda a: a.round_number)
    together = grouped(successes, lambda one: (one.pair_id, one.round, one.host))
    latest = {}
    for (pair_id, *_), both in together.items():
        if len(both) == 2:
            first, second = sorted(both, key=lambda attempt: arms.index(attempt.arm))
            latest[pair_id] = (first, second)
    return list(latest.values())


def time_ratio(
    pairs: Sequence[Pair], seed: int, confidence: float = CONFIDENCE
) -> TimeRatio | None:
    if not pairs:
        return None
    tasks = grouped(pairs, lambda pair: pair[0].task).values()
    ratios = [[second.task_wall_ms / first.task_wall_ms for first, second in own] for own in tasks]
    first_ms, second_ms = (median(pair[side].task_wall_ms for pair in pairs) for side in (0, 1))
    value, interval = task_weighted_ratio(ratios, seed, confidence)
    return TimeRatio(len(pairs), len(tasks), (first_ms, second_ms), value, interval)


def effort(attempts: Sequence[Attempt]) -> Effort:
    judged = [attempt for attempt in attempts if attempt.judged]
    tokens = [attempt.tokens for attempt in attempts if attempt.tokens]
    costs = [attempt.cost for attempt in attempts if attempt.cost is not None]
    return Effort(
        attempts=len(attempts),
        median_calls=_median([one.tool_calls for one in judged]),
        median_tokens=_median(
            [one.tokens.input + one.tokens.output for one in judged if one.tokens]
        ),
        median_wall_ms=_median([one.task_wall_ms for one in judged]),
        median_tool_ms=_median([one.tool_wall_ms for one in judged]),
        median_non_tool_ms=_median([one.non_tool_wall_ms for one in judged]),
        calls=sum(attempt.tool_calls for attempt in attempts),
        failed_calls=sum(attempt.failed_tool_calls for attempt in attempts),
        stream_retries=sum(attempt.stream_retries for attempt in attempts),
        tokens=sum(tokens, Tokens()) if tokens else None,
        cost=sum(costs) if costs else None,
    )


def _median(values: Sequence[float]) -> float | None:
    return median(values) if values else None
