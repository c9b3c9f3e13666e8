"""The view models of duels, concurrent load and recovery."""

from dataclasses import dataclass

from gatebench.measure.history.result_file import Result
from gatebench.measure.outcomes import Failure, describe, status
from gatebench.measure.studies.records import DuelResult, LoadStep, Paired, Recovered, Served
from gatebench.report.formats import figure, listing, plural, ratio

# Clients that use this share of their cores leave the server less than they take.
CLIENT_BOUND = 0.5
_KEPT_UP = 0.95


@dataclass(frozen=True)
class DuelView:
    duel: DuelResult
    paired: dict[str, Paired]
    # By query: why it has no ratio.
    forfeits: dict[str, str]
    sentence: str


@dataclass(frozen=True)
class StepView:
    system: str
    step: LoadStep
    served: Served | None
    remark: str


@dataclass(frozen=True)
class RecoveryView:
    system: str
    query: str
    clients: int
    recovered: Recovered | None
    remark: str


def duel_views(result: Result) -> list[DuelView]:
    views = []
    for duel in result.duels:
        paired = {label: cell for label, cell in duel.cells.items() if isinstance(cell, Paired)}
        forfeits = {
            label: "; ".join(f"{name}: {_why(failure)}" for name, failure in cell.failures.items())
            for label, cell in duel.cells.items()
            if not isinstance(cell, Paired)
        }
        views.append(DuelView(duel, paired, forfeits, _duel_sentence(duel, paired, forfeits)))
    return views


def step_views(result: Result) -> list[StepView]:
    return [
        StepView(name, step, step.outcome, _limit(step, step.outcome))
        if isinstance(step.outcome, Served)
        else StepView(name, step, None, _why(step.outcome))
        for name, system in result.ran.items()
        for step in system.concurrent
    ]


def recovery_views(result: Result) -> list[RecoveryView]:
    views = []
    for name, system in result.ran.items():
        if (recovery := system.recovery) is not None:
            outcome = recovery.outcome
            recovered = outcome if isinstance(outcome, Recovered) else None
            remark = _why(outcome) if isinstance(outcome, Failure) else "; ".join(outcome.problems)
            views.append(
                RecoveryView(name, recovery.query or "none", recovery.clients, recovered, remark)
            )
    return views


def recovery_sentence(view: RecoveryView) -> str:
    opening = f"Killed under {plural(view.clients, 'client')}, {view.system}"
    if view.recovered is None:
        return f"The kill of {view.system} has no figure: {view.remark}."
    seconds = view.recovered.first_right_answer_s
    back = "gave no right answer" if seconds is None else f"was right again in {figure(seconds)} s"
    fates = {True: "survived", False: "did not survive", None: "could not be checked"}
    data = fates[view.recovered.hash_survived]
    return f"{opening} {back}, and its data's hash {data}."


def _duel_sentence(duel: DuelResult, paired: dict[str, Paired], forfeits: dict[str, str]) -> str:
    if duel.not_run:
        return f"The duel of {duel.candidate} against {duel.baseline} did not run: {duel.not_run}"
    groups: dict[str, list[str]] = {}
    for label, cell in paired.items():
        clear = cell.verdict in ("faster", "slower")
        named = f"{label} ({ratio(cell.ratio)} the time)" if clear else label
        groups.setdefault(cell.verdict, []).append(named)
    if forfeits:
        groups["not compared"] = list(forfeits)
    parts = "; ".join(f"{verdict} at {listing(labels)}" for verdict, labels in groups.items())
    return f"In a duel against {duel.baseline}, {duel.candidate} is {parts}."


def _limit(step: LoadStep, served: Served) -> str:
    remarks = []
    if step.arrival_rate is not None:
        if not served.unsent and served.per_second >= step.arrival_rate * _KEPT_UP:
            return ""
        remarks.append("fell behind the rate")
        if served.unsent:
            remarks.append(f"{served.unsent:,} never sent, so latencies are lower bounds")
    if served.client_cpu is not None and served.client_cpu >= CLIENT_BOUND:
        remarks.append("the clients, not the server, were the limit")
    return "; ".join(remarks)


def _why(failure: Failure) -> str:
    return f"{status(failure)}, {describe(failure)}"
