"""The gate: a case may be timed only if the reply to each of its questions is right."""

import logging
from collections.abc import Iterable, Sized

from gatebench.measure.cases import Case, safest_first, spared_by
from gatebench.measure.contestant import Contestant, check_in_time
from gatebench.measure.outcomes import Failed, describe, status
from gatebench.measure.receipts import GateCell, Passed

logger = logging.getLogger(__name__)


def check_cases(contestant: Contestant, cases: Iterable[Case]) -> dict[str, GateCell]:
    done: list[tuple[Case, GateCell]] = []
    for case in safest_first(cases):
        spared = spared_by(case, ((other, cell.verdict) for other, cell in done))
        cell = GateCell(verdict=spared) if spared else check_case(contestant, case)
        done.append((case, cell))
        verdict = cell.verdict
        said = "right" if isinstance(verdict, Passed) else f"{status(verdict)}: {describe(verdict)}"
        logger.info("%s %s: %s", contestant.name, case.label, said)
    return {case.label: cell for case, cell in done}


def check_case(contestant: Contestant, case: Case) -> GateCell:
    if case.withheld:
        return GateCell(verdict=case.withheld)
    statements, size, round_s = None, None, 0.0
    try:
        statements = contestant.statements(case)
        for question in case.questions:
            call = contestant.ask(statements.gated, question.argument)
            check_in_time(contestant, call.seconds)
            [reply] = call.replies
            if question is case.questions[0] and isinstance(reply, Sized):
                size = len(reply)
            question.check(reply)
            round_s += call.seconds
    except Failed as failed:
        return GateCell(verdict=failed.failure, statements=statements, answer=size)
    return GateCell(verdict=Passed(round_s=round_s), statements=statements, answer=size)
