"""Run a trial's commands again, on the original snapshot and on its twins."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Self

from gatebench.agent.open_arms import run_command
from gatebench.agent.plan import Plan
from gatebench.agent.records import ToolCall
from gatebench.core.errors import GatebenchError
from gatebench.core.fingerprint import digest
from gatebench.tables.backends.base import Backend
from gatebench.tables.interfaces import open_arm
from gatebench.tables.interfaces.arm import Arm
from gatebench.tables.snapshot import Snapshot

# These calls showed nothing of the data, and need not end the same way twice.
_BLIND = ("arguments", "timeout", "crashed")
_LONG_FRACTION = re.compile(r"\d+\.\d{9,}")


@dataclass(frozen=True)
class Sight:
    """Hashes of what a call showed. `loose` ignores row order, and the last digits of a sum."""

    exact: str
    loose: str

    @classmethod
    def of(cls, call: ToolCall, location: str) -> Self:
        """`location` is the server's name for the database, which differs for every twin."""
        out, errors = (text.replace(location, "") for text in (call.stdout, call.stderr))
        lines = _LONG_FRACTION.sub(lambda found: f"{float(found[0]):.11g}", out).split("\n")
        ending = (errors, call.exit_code, call.truncated)
        return cls(digest(out, ending), digest(sorted(lines), ending))


def informative(calls: Sequence[ToolCall]) -> list[ToolCall]:
    return [call for call in calls if call.error_kind not in _BLIND]


class Stage:
    """One loaded snapshot. Trials often send the same command, and it runs once."""

    def __init__(self, arms: dict[str, Arm], timeout_s: float) -> None:
        self._arms, self._timeout_s = arms, timeout_s
        self._seen: dict[tuple[str, str], Sight | None] = {}

    def see(self, arm: str, command: str) -> Sight | None:
        """None if it ran out of time, which says nothing either way."""
        if (arm, command) not in self._seen:
            call = run_command(self._arms[arm], command, self._timeout_s)
            if call.error_kind == "connection":
                raise GatebenchError(f"review lost the database; run it again. {call.stderr}")
            location = self._arms[arm].access.location
            self._seen[arm, command] = (
                None if call.error_kind in _BLIND else Sight.of(call, location)
            )
        return self._seen[arm, command]


@contextmanager
def staged(backend: Backend, snapshot: Snapshot, plan: Plan) -> Iterator[Stage]:
    with ExitStack() as stack:
        for_programs = any(arm.program for arm in plan.arms)
        access = stack.enter_context(backend.scratch(snapshot, for_programs=for_programs))
        arms = {arm.name: stack.enter_context(open_arm(arm, access)) for arm in plan.arms}
        yield Stage(arms, plan.budgets.call_timeout_s)
