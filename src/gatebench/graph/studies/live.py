"""What the studies share: systems that passed the gate, and several sessions at once."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gatebench.graph.gate import safest_first
from gatebench.graph.measure import series_of
from gatebench.graph.oracle import Oracle
from gatebench.graph.outcomes import Errored, Failed
from gatebench.graph.queries import Query
from gatebench.graph.receipts import GateReceipt, Passed
from gatebench.graph.records import Record
from gatebench.graph.series import Series
from gatebench.graph.session import Session, open_session
from gatebench.graph.target import Target


class GatedSystem(Record):
    target: Target
    gate: Path
    oracle: Path
    queries: list[Query]
    query_timeout_s: float
    warmup_budget_s: float

    def passed(self) -> dict[Query, Series]:
        """The queries that may be timed, shallowest first."""
        cells, oracle = GateReceipt.read(self.gate).cells, Oracle.read(self.oracle)
        return {
            query: series_of(query, cell, oracle)[0]
            for query in safest_first(self.queries)
            if (cell := cells.get(query.label)) and isinstance(cell.verdict, Passed)
        }


@contextmanager
def open_sessions(targets: Sequence[Target], query_timeout_s: float) -> Iterator[list[Session]]:
    """Targets on one store share its server. Leaving the block leaves every engine idle, so a
    study that meets a failure leaves, and opens new sessions for what remains."""
    with ExitStack() as stack:
        first_on: dict[Path, Session] = {}
        sessions = []
        for target in targets:
            if first := first_on.get(target.store):
                session = Session(target, first.server, query_timeout_s)
                stack.push(_closer(session))
            else:
                session = stack.enter_context(open_session(target, query_timeout_s))
                first_on[target.store] = session
                if (integrity := session.ensure_loaded()).violations:
                    raise Failed(Errored(error=f"after loading again, {integrity.verdict}"))
            sessions.append(session)
        yield sessions


def _closer(session: Session) -> ExitStack:
    closer = ExitStack()
    closer.callback(session.kill)
    # After Ctrl-C or a bug, nothing more is asked of the engine.
    closer.push(lambda kind, *_: session.close() if kind in (None, Failed) else None)
    return closer
