"""`graph.gate`, `graph.measure` and `graph.series`, which took queries and an oracle."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gatebench.config.graph import Sampling
from gatebench.graph.orders import GraphCases
from gatebench.graph.queries import Query
from gatebench.graph.workload.cases import case_of, cases_for
from gatebench.graph.workload.oracle import Oracle
from gatebench.measure import cases
from gatebench.measure.clock import blocks, series
from gatebench.measure.contestant import Timed
from gatebench.measure.orders import GateOrder, MeasureOrder
from gatebench.measure.outcomes import NotAttempted
from gatebench.measure.receipts import GateCell, GateReceipt, MeasureReceipt
from gatebench.measure.stages import gate as gate_stage
from gatebench.measure.stages import measure as measure_stage
from gatebench.measure.systems.session import Session
from gatebench.released.graph_target import Target


@dataclass(frozen=True)
class Expectation:
    start: int
    count: int
    subject: str = "it"

    @property
    def argument(self) -> int:
        return self.start

    number = argument

    def check(self, count: Any, occasion: str) -> None:
        cases.Question(self.start, self, subject=self.subject).check(count, occasion)

    def difference(self, reply: Any) -> str | None:
        """A session gives the reply to a counting statement as an array of one."""
        if isinstance(reply, np.ndarray):
            reply = int(reply[0]) if reply.size == 1 else None
        said = "no count" if reply is None else f"{reply:,}"
        return None if reply == self.count else f"returned {said} where {self.count:,} is right"


@dataclass(frozen=True)
class _Ids(Expectation):
    """Timed statements now return the ids."""

    question: Any = None

    def check(self, count: Any, occasion: str) -> None:
        self.question.check(count, occasion)


class Series(series.Series):
    def __init__(
        self, label: str, text: str, expectations: Any = None, *rest: Any, **fields: Any
    ) -> None:
        questions = fields.pop("questions", None)
        super().__init__(
            label, text, questions if expectations is None else expectations, *rest, **fields
        )

    @property
    def expectations(self) -> Sequence[Any]:
        return self.questions

    @property
    def starts(self) -> list[int]:
        return self.arguments

    def checked(self, timed: Timed, session: Session) -> Timed:
        super().checked(timed, session)
        return timed


def asking(
    target: Target, queries: Sequence[Query], timeout_s: float, oracle: Path, gate: Path
) -> dict[str, Any]:
    """The fields of a SystemOrder."""
    own = GraphCases(oracle=oracle, queries=list(queries), own_reach=target.system.queries.reach)
    return {"target": target, "cases": own, "query_timeout_s": timeout_s, "gate": gate}


def run_gate(
    target: Target,
    queries: Sequence[Query],
    query_timeout_s: float,
    oracle_file: Path,
    load_file: Path,
    receipt_file: Path,
) -> GateReceipt:
    fields = asking(target, queries, query_timeout_s, oracle_file, receipt_file)
    return gate_stage.run_gate(
        GateOrder(**fields, load=load_file, read_back=bool(target.system.queries.reach))
    )


def run_measure(
    target: Target,
    queries: Sequence[Query],
    sampling: Sampling,
    query_timeout_s: float,
    oracle_file: Path,
    gate_file: Path,
    receipt_file: Path,
) -> MeasureReceipt:
    fields = asking(target, queries, query_timeout_s, oracle_file, gate_file)
    return measure_stage.run_measure(MeasureOrder(**fields, sampling=sampling), receipt_file)


def check_system(session: Session, queries: Sequence[Query], oracle: Oracle) -> GateReceipt:
    assert isinstance(session.target, Target)
    own = session.target.system.queries.reach
    return gate_stage.check_system(session, cases_for(queries, oracle, own).listed)


def safest_first(queries: Iterable[Query]) -> list[Query]:
    return [case.request for case in cases.safest_first(map(_ranked, queries))]


def spared_by(query: Query, outcomes: Iterable[tuple[Query, object]]) -> NotAttempted | None:
    return cases.spared_by(_ranked(query), ((_ranked(q), outcome) for q, outcome in outcomes))


def series_of(query: Query, cell: GateCell, oracle: Oracle) -> list[Series]:
    def size(question: cases.Question) -> int:
        return oracle.expected(query, question.argument).size

    found = series.Series.all_of(case_of(query, oracle), cell)
    return [
        Series(
            s.label,
            s.text,
            [_Ids(q.argument, size(q), q.subject, q) for q in s.questions],
            s.round_s,
        )
        for s in found
    ]


class Measurement(blocks.Measurement):
    def __init__(
        self,
        session: Session,
        queries: Sequence[Query],
        gate: GateReceipt,
        oracle: Oracle,
        sampling: Sampling,
    ) -> None:
        super().__init__(session, cases_for(queries, oracle), gate, sampling)


def _ranked(query: Query) -> cases.Case:
    return cases.Case(query.label, query, [], family=query.workload, difficulty=query.hops)
