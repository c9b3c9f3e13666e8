"""The comparison stage: find a dataset's baseline, and measure the suspects again."""

import logging
import platform
from pathlib import Path

from gatebench.config.graph import Sampling
from gatebench.graph.kept import read_result
from gatebench.graph.measure import Measurement
from gatebench.graph.oracle import Oracle
from gatebench.graph.outcomes import Failed, Outcome, Void
from gatebench.graph.queries import Query
from gatebench.graph.receipts import GateReceipt, MeasureReceipt, note_for_retry
from gatebench.graph.records import Record
from gatebench.graph.regression.comparison import Cell, Comparison, compare
from gatebench.graph.result import Entrant, ResultOrder, write_result
from gatebench.graph.result_file import GraphResult
from gatebench.graph.session import open_session
from gatebench.graph.target import Target

logger = logging.getLogger(__name__)

# Only a few cells are suspects, so each can be given this many times the usual blocks.
_EFFORT = 3


class RecheckOrder(Record):
    baselines: list[Path]
    threshold: float
    result: Path
    oracle: Path
    # By system.
    targets: dict[str, Target]
    gates: dict[str, Path]
    queries: list[Query]
    sampling: Sampling
    query_timeout_s: float
    # How `result` was made and where it is kept, so that a wrong answer here can void its time.
    source: ResultOrder | None = None
    kept: Path | None = None
    by_clock: bool = False


class Comparisons(Record):
    """One dataset against each baseline file."""

    format_version: int = 1
    by_baseline: dict[str, Comparison]


def run_recheck(order: RecheckOrder, file: Path) -> Comparisons:
    current, by_baseline = read_result(order.result), {}
    for path in order.baselines:
        baseline = read_result(path)
        comparison = compare(baseline, current, order.threshold, by_clock=order.by_clock)
        if comparison.suspects:
            again, troubles = _measure_again(order, current, comparison.suspects)
            current = _with_voids(order, current, again)
            comparison = compare(baseline, current, order.threshold, again, by_clock=order.by_clock)
            comparison.warnings.extend(troubles)
            for trouble in troubles:
                note_for_retry(file, trouble)
        by_baseline[str(path)] = comparison
    comparisons = Comparisons(by_baseline=by_baseline)
    comparisons.write(file)
    return comparisons


def _with_voids(
    order: RecheckOrder, current: GraphResult, again: dict[Cell, Outcome]
) -> GraphResult:
    """The void goes into the system's receipt, or the next result would bring its time back."""
    voids = {cell: outcome for cell, outcome in again.items() if isinstance(outcome, Void)}
    if not voids or order.source is None or order.kept is None:
        return current
    for (name, label), void in voids.items():
        entrant = order.source.systems[name]
        assert isinstance(entrant, Entrant)
        receipt = MeasureReceipt.read(entrant.measure)
        amended = {"cells": receipt.cells | {label: void}, "cold_connection_ms": None}
        receipt.model_copy(update=amended).write(entrant.measure)
    return write_result(order.source, order.result, order.kept)


def _measure_again(
    order: RecheckOrder, current: GraphResult, suspects: list[Cell]
) -> tuple[dict[Cell, Outcome], list[str]]:
    more = {key: getattr(order.sampling, key) * _EFFORT for key in Sampling.model_fields}
    sampling, oracle = order.sampling.model_copy(update=more), Oracle.read(order.oracle)
    again: dict[Cell, Outcome] = {}
    troubles = []
    for name in dict.fromkeys(name for name, _ in suspects):
        if (host := current.ran[name].host) != platform.node():
            troubles.append(f"{name} was timed on {host}, so its first time stands")
            continue
        queries = [query for query in order.queries if (name, query.label) in suspects]
        logger.info("%s: measuring %s again", name, ", ".join(query.label for query in queries))
        try:
            with open_session(order.targets[name], order.query_timeout_s) as session:
                gate = GateReceipt.read(order.gates[name])
                receipt, _ = Measurement(session, queries, gate, oracle, sampling).run()
            again |= {(name, label): outcome for label, outcome in receipt.cells.items()}
        except Failed as failed:
            troubles.append(
                f"{name} could not be measured again, so its first time stands: {failed}"
            )
    return again, troubles
