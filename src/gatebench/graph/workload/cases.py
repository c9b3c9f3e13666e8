"""Each traversal as a case: a question for every start, with the oracle's answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gatebench.graph.model import Ids
from gatebench.graph.orders import GraphCases
from gatebench.graph.queries import PROBE_ROWS, Query
from gatebench.graph.workload.oracle import Oracle
from gatebench.measure.cases import Case, Cases, Question


@dataclass(frozen=True)
class Nodes:
    """Looked up when needed, since all answers together may be large."""

    oracle: Oracle
    query: Query
    start: int

    def difference(self, reply: Ids | None) -> str | None:
        return difference(reply, self.oracle.expected(self.query, self.start))


class SomeNodes(Nodes):
    """Any PROBE_ROWS of them."""

    def difference(self, reply: Ids | None) -> str | None:
        expected = self.oracle.expected(self.query, self.start)
        if reply is not None and len(reply) == min(PROBE_ROWS, len(expected)):
            spare = Counter(reply.tolist()) - Counter(expected[np.isin(expected, reply)].tolist())
            return f"returned id {min(spare)} too often, or wrongly" if spare else None
        return difference(reply, expected[:PROBE_ROWS])


class One:
    def difference(self, reply: Ids | None) -> str | None:
        return difference(reply, np.ones(1, np.int64))


FLOOR = Question(0, One())


def cases_of(recipe: GraphCases) -> Cases:
    return cases_for(recipe.queries, Oracle.read(recipe.oracle), recipe.own_reach)


def cases_for(queries: Sequence[Query], oracle: Oracle, own_reach: str | None = None) -> Cases:
    shallowest = min((query.hops for query in queries if query.hops), default=None)
    listed = [case_of(query, oracle, own_reach) for query in queries]
    return Cases([replace(case, typical=case.difficulty == shallowest) for case in listed], FLOOR)


def case_of(query: Query, oracle: Oracle, own_reach: str | None = None) -> Case:
    questions = [
        Question(start, Nodes(oracle, query, start), start, from_start(query, start, oracle))
        for start in starts_of(query, oracle)
    ]
    return Case(
        label=query.label,
        request=(query, own_reach if query.kind == "reach" else None),
        questions=questions,
        probed=[replace(q, answer=SomeNodes(oracle, query, q.argument)) for q in questions],
        repeatable=True,
        family=query.workload,
        difficulty=query.hops,
    )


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
    name = oracle.start_names[oracle.places[start]]
    return "it" if query.kind == "prop_scan" else f"from start {name} it"
