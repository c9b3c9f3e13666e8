"""A live system, as the gate and the pairing see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from gatebench.measure.cases import Case, Question
from gatebench.measure.outcomes import Failed, Timeout
from gatebench.measure.receipts import Statements

# In place of a reply that equals the one before to the same call, which was sent and checked.
REPEATED = Ellipsis


@dataclass(frozen=True)
class Timed:
    """Timed calls and their replies, in rounds over a case's questions."""

    nanoseconds: list[int]
    replies: list[Any]

    @property
    def seconds(self) -> float:
        return sum(self.nanoseconds) / 1e9


class Contestant(Protocol):
    """Every method raises Failed for what went wrong."""

    @property
    def name(self) -> str: ...

    @property
    def query_timeout_s(self) -> float: ...

    def statements(self, case: Case) -> Statements: ...

    def ask(self, text: str, argument: Any) -> Timed:
        """One call of a gated statement."""

    def time_once(self, text: str, argument: Any) -> Timed:
        """One call of a timed statement."""

    def distrust(self) -> None:
        """A reply was wrong, so no later one may pass as a repeat of an earlier one."""


def check_replies(
    contestant: Contestant, questions: Sequence[Question], replies: list[Any], occasion: str
) -> None:
    """`replies` go round the questions."""
    try:
        for number, reply in enumerate(replies):
            if reply is not REPEATED:
                questions[number % len(questions)].check(reply, occasion)
    except Failed:
        contestant.distrust()
        raise


def check_in_time(contestant: Contestant, longest_s: float) -> None:
    """An answer that came late is a timeout, also where the engine did not stop itself."""
    if longest_s > contestant.query_timeout_s:
        raise Failed(Timeout(timeout_s=contestant.query_timeout_s))
