"""The rule: a cell regresses if it is over the threshold and its blocks confirm that."""

import math
from collections.abc import Mapping
from typing import Literal

from gatebench.core.stats import holm
from gatebench.graph.outcomes import Errored, Failure, Measured, Outcome, describe, status
from gatebench.graph.records import Record
from gatebench.graph.regression.evidence import Evidence, weigh
from gatebench.graph.result_file import GraphResult, Skipped, SystemFailed

# System and query label.
Cell = tuple[str, str]
Finding = Literal["regressed", "unconfirmed", "over by clock only", "held"]

_MACHINE_KEYS = ("host", "cpu", "cores", "memory_gb")
# Where a file records only the degree that came out, seeds alone move it by this much.
_DEGREE_TOLERANCE = 0.02


class Change(Record):
    system: str
    query: str
    # `unconfirmed`: over the threshold, but within the scatter of the blocks.
    # `over by clock only`: under it once the machine's speed is allowed for.
    finding: Finding
    baseline_ms: float
    current: Outcome
    # The result's own time, if `current` is a second measurement.
    first_ms: float | None = None
    # None if a side has no blocks to test, so that the threshold alone decides.
    p_value: float | None = None
    # At the baseline's machine speed. Where it is known, the threshold applies to it.
    adjusted_ratio: float | None = None

    @property
    def ratio(self) -> float | None:
        now = self.current
        return now.median_ms / self.baseline_ms if isinstance(now, Measured) else None


class Comparison(Record):
    format_version: int = 1
    threshold: float
    # Why the two results cannot be compared, if so.
    difference: str | None = None
    changes: list[Change] = []
    missing: list[str] = []
    # Why each system that has a time in the baseline is skipped now.
    skipped: dict[str, str] = {}
    warnings: list[str] = []

    def found(self, finding: str) -> list[Change]:
        return [change for change in self.changes if change.finding == finding]

    @property
    def suspects(self) -> list[Cell]:
        return [(c.system, c.query) for c in self.changes if c.ratio and c.finding != "held"]


def compare(
    baseline: GraphResult,
    current: GraphResult,
    threshold: float,
    again: Mapping[Cell, Outcome] | None = None,
    *,
    by_clock: bool = False,
) -> Comparison:
    """`again` holds second measurements. They replace the first, which were picked as slow."""
    if differences := work_differences(baseline, current):
        return Comparison(threshold=threshold, difference="; ".join(differences))
    before = {(name, label): outcome for name, label, outcome in baseline.cells()}
    timed = {cell: outcome for cell, outcome in before.items() if isinstance(outcome, Measured)}
    after = {(name, label): outcome for name, label, outcome in current.cells()}
    for name, label in timed:
        if isinstance(system := current.systems.get(name), SystemFailed):
            after[name, label] = Errored(error=system.error)
    common = {cell: after[cell] for cell in timed if cell in after}
    missing = [_not_now(cell, current) for cell in before if cell not in after]
    missing += [_not_before(cell, before.get(cell), after[cell]) for cell in after.keys() - timed]
    if not common:
        nothing = "no cell in common: no system and query with a time in the baseline ran again"
        return Comparison(threshold=threshold, difference=nothing, missing=sorted(missing))
    warnings = [*_machine_warnings(baseline, current), *_reuse_warnings(baseline, current)]
    return Comparison(
        threshold=threshold,
        changes=_changes(timed, common, again or {}, threshold, by_clock),
        missing=sorted(missing),
        skipped={
            name: system.skipped
            for name, _ in timed
            if isinstance(system := current.systems.get(name), Skipped)
        },
        warnings=warnings if by_clock else [*warnings, *_yardstick_warnings(timed, common)],
    )


def work_differences(baseline: GraphResult, current: GraphResult) -> list[str]:
    """How the work differs. Times for different work say nothing about the code."""
    old, new = baseline.scale, current.scale
    facts: list[tuple[str, object, object]] = [
        ("scale", f"{old.nodes} nodes", f"{new.nodes} nodes"),
        ("shape", old.shape, new.shape),
    ]
    finer: list[tuple[str, object, object]] = []
    if baseline.dataset and current.dataset:
        was, now = baseline.dataset, current.dataset
        if was.degree and now.degree:
            facts.append(("degree", f"{was.degree:g}", f"{now.degree:g}"))
        finer.append(("fixture", was.fixture_hash[:16], now.fixture_hash[:16]))
        finer.append(("start nodes", ", ".join(sorted(was.starts)), ", ".join(sorted(now.starts))))
    degrees = [s.avg_degree or (s.edges and s.edges / s.nodes) for s in (old, new)]
    if degrees[0] and degrees[1]:
        alike = math.isclose(degrees[0], degrees[1], rel_tol=_DEGREE_TOLERANCE)
        if not alike and len(facts) == 2:
            facts.append(("degree", f"{degrees[0]:g}", f"{degrees[1]:g}"))
    # Whatever changes the graph changes its hash and starts too, which would only add noise.
    return _differing(facts) or _differing(finer)[:1]


def _differing(facts: list[tuple[str, object, object]]) -> list[str]:
    return [f"{what}: {was} in the baseline, {now} now" for what, was, now in facts if was != now]


def _changes(
    baseline: Mapping[Cell, Measured],
    current: Mapping[Cell, Outcome],
    again: Mapping[Cell, Outcome],
    threshold: float,
    by_clock: bool,
) -> list[Change]:
    latest = {cell: again.get(cell, outcome) for cell, outcome in current.items()}
    evidence = {
        cell: weigh(baseline[cell], outcome, by_clock=by_clock)
        for cell, outcome in latest.items()
        if isinstance(outcome, Measured)
    }
    p_values = {cell: each.p_value for cell, each in evidence.items() if each.p_value is not None}
    confirmed = dict(zip(p_values, holm(list(p_values.values())), strict=True))
    changes = []
    for cell, outcome in latest.items():
        before_ms, first = baseline[cell].median_ms, current[cell]
        adjusted, p_value = evidence.get(cell, Evidence())
        ratio = outcome.median_ms / before_ms if isinstance(outcome, Measured) else math.inf
        finding: Finding = "over by clock only" if ratio > threshold else "held"
        if (adjusted or ratio) > threshold:
            finding = "regressed" if confirmed.get(cell, True) else "unconfirmed"
        changes.append(
            Change(
                system=cell[0],
                query=cell[1],
                finding=finding,
                baseline_ms=before_ms,
                current=outcome,
                first_ms=first.median_ms if cell in again and isinstance(first, Measured) else None,
                p_value=p_value,
                adjusted_ratio=adjusted,
            )
        )
    return changes


def _not_now(cell: Cell, current: GraphResult) -> str:
    skipped = isinstance(current.systems.get(cell[0]), Skipped)
    return f"{' '.join(cell)}: {'skipped in' if skipped else 'missing from'} the current result"


def _not_before(cell: Cell, was: Outcome | None, now: Outcome) -> str:
    said = f"{status(was)} in" if isinstance(was, Failure) else "missing from"
    line = f"{' '.join(cell)}: {said} the baseline"
    return f"{line}; now {status(now)}, {describe(now)}" if isinstance(now, Failure) else line


def _machine_warnings(baseline: GraphResult, current: GraphResult) -> list[str]:
    old, new = baseline.environment, current.environment
    facts = [(key, old[key], new[key]) for key in _MACHINE_KEYS if old.get(key) and new.get(key)]
    differing = "; ".join(_differing(list(facts)))
    return [f"the baseline is from another machine ({differing})"] if differing else []


def _yardstick_warnings(
    baseline: Mapping[Cell, Measured], current: Mapping[Cell, Outcome]
) -> list[str]:
    bases = {
        (was.basis, now.yardstick.basis)
        for cell, now in current.items()
        if (was := baseline[cell].yardstick) and isinstance(now, Measured) and now.yardstick
    }
    return [
        "times are compared by the clock, since the yardsticks differ "
        f"({_own_parts(was, now)} in the baseline, {_own_parts(now, was)} now)"
        for was, now in sorted(bases)
        if was != now
    ]


def _own_parts(basis: str, other: str) -> str:
    return ", ".join(part for part in basis.split(", ") if part not in other.split(", "))


def _reuse_warnings(baseline: GraphResult, current: GraphResult) -> list[str]:
    return [
        f"{name} was not timed again, so it is compared with its own samples"
        for name, now in current.ran.items()
        if (was := baseline.ran.get(name))
        and now.measured_at
        and (was.measured_at, was.queries) == (now.measured_at, now.queries)
    ]
