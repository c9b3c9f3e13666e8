"""The concurrent load stage: each gated query at each number of clients."""

import logging
import platform
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gatebench.core.files import atomic
from gatebench.graph.gate import spared_by
from gatebench.graph.outcomes import Errored, Failed, Failure, NotAttempted, status
from gatebench.graph.queries import Query
from gatebench.graph.receipts import note_for_retry
from gatebench.graph.series import Series
from gatebench.graph.studies.crew import serve, warm_up
from gatebench.graph.studies.live import GatedSystem, open_sessions
from gatebench.graph.studies.records import LoadStep, LoadSteps, Served

logger = logging.getLogger(__name__)

LATENCIES = pa.schema(
    [
        ("host", pa.string()),
        ("query", pa.string()),
        ("clients", pa.int32()),
        ("arrival_rate", pa.float64()),
        ("ms", pa.float32()),
    ]
)


class ClientsOrder(GatedSystem):
    clients: list[int]
    duration_s: float
    arrival_rate: float | None


@dataclass(frozen=True)
class _Step:
    query: Query
    arrival_rate: float | None
    clients: int


def run_clients(order: ClientsOrder, file: Path) -> LoadSteps:
    """Each request's latency goes beside the record, as Parquet."""
    passed = order.passed()
    rates = dict.fromkeys([None, order.arrival_rate])
    steps = [_Step(q, rate, n) for q in passed for rate in rates for n in sorted({*order.clients})]
    outcomes: dict[_Step, Served | Failure] = {}
    with (
        atomic(file.with_suffix(".parquet")) as scratch,
        pq.ParquetWriter(scratch, LATENCIES) as writer,
    ):
        while waiting := [step for step in steps if step not in outcomes]:
            try:
                outcomes |= _until_failure(order, waiting, passed, writer)
            except Failed as failed:
                trouble = Errored(error=f"the clients could not start: {failed}")
                outcomes |= dict.fromkeys(waiting, trouble)
                note_for_retry(file, trouble.error)
    record = LoadSteps(
        steps=[
            LoadStep(
                query=s.query.label,
                clients=s.clients,
                arrival_rate=s.arrival_rate,
                outcome=outcomes[s],
            )
            for s in steps
        ]
    )
    record.write(file)
    return record


def _until_failure(
    order: ClientsOrder, steps: list[_Step], passed: dict[Query, Series], writer: pq.ParquetWriter
) -> dict[_Step, Served | Failure]:
    outcomes: dict[_Step, Served | Failure] = {}
    shared = order.target.model_copy(update={"shared": True})
    with open_sessions([shared] * max(order.clients), order.query_timeout_s) as sessions:
        for step in steps:
            crew, series = sessions[: step.clients], passed[step.query]
            logger.info("%s %s: %d clients", shared.system.name, series.label, step.clients)
            try:
                warm_up(crew, series, order.warmup_budget_s)
                outcomes[step], ms = serve(crew, series, order.duration_s, step.arrival_rate)
            except Failed as failed:
                logger.warning("%s %s: %s", shared.system.name, series.label, failed)
                later = [other for other in steps if other not in outcomes]
                return outcomes | _after_failure(step, failed.failure, later)
            constants = (platform.node(), series.label, step.clients, step.arrival_rate)
            columns = [pa.repeat(value, ms.size) for value in constants]
            writer.write_table(pa.table([*columns, ms], LATENCIES.names).cast(LATENCIES))
    return outcomes


def _after_failure(failed: _Step, failure: Failure, later: list[_Step]) -> dict[_Step, Failure]:
    outcomes: dict[_Step, Failure] = {}
    same = NotAttempted(not_attempted=f"{status(failure)} with {failed.clients} clients")
    for step in later:
        deeper = spared_by(step.query, [(failed.query, failure)])
        if step.query == failed.query:
            outcomes[step] = same
        elif deeper and step.clients >= failed.clients:
            outcomes[step] = deeper
    return outcomes | {failed: failure}
