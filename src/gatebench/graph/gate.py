"""The gate: a query may be timed only if it returns the oracle's nodes for every start."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from gatebench.graph.host import Host
from gatebench.graph.model import Ids
from gatebench.graph.oracle import Oracle
from gatebench.graph.outcomes import (
    Crashed,
    Errored,
    Failed,
    NotAttempted,
    Timeout,
    Void,
    describe,
    status,
)
from gatebench.graph.queries import Query
from gatebench.graph.receipts import (
    GateCell,
    GateReceipt,
    Integrity,
    LoadReceipt,
    Passed,
    Statements,
    note_for_retry,
)
from gatebench.graph.session import Session, open_session
from gatebench.graph.target import Target

logger = logging.getLogger(__name__)


def run_gate(
    target: Target,
    queries: Sequence[Query],
    query_timeout_s: float,
    oracle_file: Path,
    load_file: Path,
    receipt_file: Path,
) -> GateReceipt:
    load = LoadReceipt.read(load_file)
    if load.failure:
        receipt = GateReceipt(failure=load.failure)
    elif load.integrity.violations:
        receipt = _void_all(queries, load.integrity)
    else:
        try:
            with open_session(target, query_timeout_s) as session:
                receipt = check_system(session, queries, Oracle.read(oracle_file))
            trouble = session.lost
        except Failed as failed:
            trouble = f"the gate could not start: {failed}"
            receipt = GateReceipt(failure=Errored(error=trouble))
        if trouble:
            logger.warning("%s: %s", target.system.name, trouble)
            note_for_retry(receipt_file, trouble)
    receipt.write(receipt_file)
    return receipt


def check_system(session: Session, queries: Sequence[Query], oracle: Oracle) -> GateReceipt:
    if (integrity := session.ensure_loaded()).violations:
        return _void_all(queries, integrity)
    description = session.bulk(Host.describe)
    cells: dict[Query, GateCell] = {}
    for query in safest_first(queries):
        spared = spared_by(query, ((other, cell.verdict) for other, cell in cells.items()))
        cells[query] = GateCell(verdict=spared) if spared else _check_query(session, query, oracle)
        verdict = cells[query].verdict
        said = "right" if isinstance(verdict, Passed) else f"{status(verdict)}: {describe(verdict)}"
        logger.info("%s %s: %s", session.target.system.name, query.label, said)
    return GateReceipt(description=description, cells={q.label: cells[q] for q in queries})


def safest_first(queries: Iterable[Query]) -> list[Query]:
    """If a deep query takes the server down for good, the shallower ones have their results."""
    return sorted(queries, key=lambda query: query.hops)


def spared_by(query: Query, outcomes: Iterable[tuple[Query, object]]) -> NotAttempted | None:
    """What could not finish at one depth is not tried deeper."""
    for other, outcome in outcomes:
        if query.is_deeper_than(other) and isinstance(outcome, Timeout | Crashed):
            ended = "timed out" if isinstance(outcome, Timeout) else "crashed"
            return NotAttempted(not_attempted=f"{other.label} {ended}")
    return None


def difference(returned: Ids | None, expected: Ids) -> str | None:
    """How an answer is wrong, if it is. Order is free; a node too often is wrong."""
    if returned is None:
        return "did not return one column of integer node ids"
    if np.array_equal(np.sort(returned), expected):
        return None
    faults = [
        f"{ids.size:,} {kind}, such as id {ids[0]}"
        for kind, ids in (
            ("missing", np.setdiff1d(expected, returned)),
            ("unexpected", np.setdiff1d(returned, expected)),
        )
        if ids.size
    ]
    detail = "; ".join(faults) or "the right nodes, but not each the right number of times"
    return f"returned {returned.size:,} rows where {expected.size:,} are right ({detail})"


def starts_of(query: Query, oracle: Oracle) -> list[int]:
    return oracle.starts[:1] if query.kind == "prop_scan" else oracle.starts


def from_start(query: Query, start: int, oracle: Oracle) -> str:
    """Opens a message with the start as the user knows it."""
    name = oracle.start_names[oracle.starts.index(start)]
    return "it" if query.kind == "prop_scan" else f"from start {name} it"


def _check_query(session: Session, query: Query, oracle: Oracle) -> GateCell:
    own_text = session.target.system.queries.reach if query.kind == "reach" else None
    statements, answer, round_s = None, None, 0.0
    try:
        wording = session.query(Host.wording, query, own_text)
        statements = Statements(gated=wording.ids, timed=wording.count, probe=wording.probe)
        for start in starts_of(query, oracle):
            returned, seconds = session.query(Host.ids, wording.ids, start)
            if seconds > session.query_timeout_s:
                raise Failed(Timeout(timeout_s=session.query_timeout_s))
            if start == oracle.starts[0] and returned is not None:
                answer = returned.size
            if wrong := difference(returned, oracle.expected(query, start)):
                raise Failed(Void(void=f"{from_start(query, start, oracle)} {wrong}"))
            round_s += seconds
    except Failed as failed:
        return GateCell(verdict=failed.failure, statements=statements, answer=answer)
    return GateCell(verdict=Passed(round_s=round_s), statements=statements, answer=answer)


def _void_all(queries: Sequence[Query], integrity: Integrity) -> GateReceipt:
    cell = GateCell(verdict=Void(void=f"after loading, {integrity.verdict}"))
    return GateReceipt(cells={query.label: cell for query in queries}, integrity=integrity)
