"""Live systems take turns at the same question, in random order, so that drift cancels."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from random import Random
from time import perf_counter
from typing import NamedTuple

from gatebench.measure.cases import Question
from gatebench.measure.contestant import Contestant, Timed, check_in_time, check_replies
from gatebench.measure.outcomes import Failed, Failure


class Side(NamedTuple):
    contestant: Contestant
    text: str
    # Every side has the same ones in the same order, so that their samples pair up.
    questions: Sequence[Question]


class Turn(NamedTuple):
    side: int
    pair: int
    # Where in its pair it ran, from 1.
    position: int
    # Only a right answer has a time.
    outcome: Timed | Failure


def whole_rounds(questions: int, budget_s: float, most: float = math.inf) -> Iterator[int]:
    """Numbers of pairs: one round over the questions, and more while both limits allow."""
    deadline = perf_counter() + budget_s
    for first in count(0, questions):
        if first and (first >= most or perf_counter() >= deadline):
            return
        yield from range(first, first + questions)


def take_turns(
    sides: Sequence[Side], pairs: Iterable[int], rng: Random, occasion: str = ""
) -> Iterator[Turn]:
    """A side drops out at its first failure, so a slow one costs one timeout."""
    running = list(range(len(sides)))
    for pair in pairs:
        for position, side in enumerate(rng.sample(running, len(running)), start=1):
            outcome = _take_turn(sides[side], pair, occasion)
            if not isinstance(outcome, Timed):
                running.remove(side)
            yield Turn(side, pair, position, outcome)


def _take_turn(side: Side, pair: int, occasion: str) -> Timed | Failure:
    question = side.questions[pair % len(side.questions)]
    try:
        call = side.contestant.time_once(side.text, question.argument)
        check_replies(side.contestant, [question], call.replies, occasion)
        check_in_time(side.contestant, call.seconds)
    except Failed as failed:
        return failed.failure
    return call
