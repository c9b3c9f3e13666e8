"""What a suite supplies: what to ask, and what is right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from gatebench.measure.outcomes import Crashed, Failed, Failure, NotAttempted, Timeout, Void


class Answer(Protocol):
    def difference(self, reply: Any) -> str | None:
        """How a reply is wrong, if it is, in words that follow the question's `subject`."""


@dataclass(frozen=True)
class Question:
    """One call of a statement."""

    # What the suite's driver binds. It goes to the engine's process, and the answer does not.
    argument: Any
    answer: Answer
    # Tells this question's samples from the others'.
    number: int = 0
    # Opens the message if a reply is wrong.
    subject: str = "it"

    def check(self, reply: Any, occasion: str = "") -> None:
        if (wrong := self.answer.difference(reply)) is not None:
            words = (occasion and f"{occasion},", self.subject, wrong)
            raise Failed(Void(void=" ".join(filter(None, words))))


@dataclass(frozen=True)
class Case:
    """One query of a report."""

    label: str
    # What the suite's driver makes its statements from.
    request: Any
    questions: Sequence[Question]
    # For the timed statement and for its probe, where their replies differ from the gated one's.
    timed: Sequence[Question] | None = None
    probed: Sequence[Question] = ()
    # A timeout spares the cases of the same family that are more difficult.
    family: str | None = None
    difficulty: int = 0
    # Whether it stands for the others where one query is enough, as after a new connection.
    typical: bool = False
    # Whether the gate may ask it once more, to see if a repeat comes from a cache.
    repeatable: bool = False
    # Why this system is not asked at all, if so.
    withheld: Failure | None = None
    # A hash of its texts, questions and answers. While that stays, so may its verdict and samples.
    identity: str | None = None

    def is_harder_than(self, other: "Case") -> bool:
        related = self.family is not None and self.family == other.family
        return related and self.difficulty > other.difficulty


@dataclass(frozen=True)
class Cases:
    """All that one system is asked on one dataset, in the report's order."""

    listed: Sequence[Case]
    # For the engine's cheapest statement.
    floor: Question


def safest_first(cases: Iterable[Case]) -> list[Case]:
    """If a hard case takes the server down for good, the easier ones have their results."""
    return sorted(cases, key=lambda case: case.difficulty)


def spared_by(case: Case, outcomes: Iterable[tuple[Case, object]]) -> NotAttempted | None:
    """What is harder than a case that could not finish is not tried."""
    for other, outcome in outcomes:
        if case.is_harder_than(other) and isinstance(outcome, Timeout | Crashed):
            ended = "timed out" if isinstance(outcome, Timeout) else "crashed"
            return NotAttempted(not_attempted=f"{other.label} {ended}")
    return None
