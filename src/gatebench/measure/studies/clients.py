"""The concurrent load stage: each gated query at each number of clients."""

import logging
import platform
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gatebench.core.files import atomic
from gatebench.core.retry import note_for_retry
from gatebench.measure.cases import Case, spared_by
from gatebench.measure.clock.series import Series
from gatebench.measure.orders import ClientsOrder
from gatebench.measure.outcomes import Errored, Failed, Failure, NotAttempted, status
from gatebench.measure.studies.client_pool import serve, warm_up
from gatebench.measure.studies.gated import passed_cases
from gatebench.measure.studies.records import LoadStep, LoadSteps, Served
from gatebench.measure.systems.session import open_sessions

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


@dataclass(frozen=True, eq=False)
class _Step:
    case: Case
    series: Series
    arrival_rate: float | None
    clients: int


def run_clients(order: ClientsOrder, file: Path) -> LoadSteps:
    """Each request's latency goes beside the record, as Parquet."""
    rates = dict.fromkeys([None, order.arrival_rate])
    steps = [
        _Step(case, series, rate, clients)
        for case, series in passed_cases(order)
        for rate in rates
        for clients in sorted({*order.clients})
    ]
    outcomes: dict[_Step, Served | Failure] = {}
    with (
        atomic(file.with_suffix(".parquet")) as scratch,
        pq.ParquetWriter(scratch, LATENCIES) as writer,
    ):
        while waiting := [step for step in steps if step not in outcomes]:
            try:
                outcomes |= _until_failure(order, waiting, writer)
            except Failed as failed:
                trouble = Errored(error=f"the clients could not start: {failed}")
                outcomes |= dict.fromkeys(waiting, trouble)
                note_for_retry(file, trouble.error)
    record = LoadSteps(
        steps=[
            LoadStep(
                query=s.case.label,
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
    order: ClientsOrder, steps: list[_Step], writer: pq.ParquetWriter
) -> dict[_Step, Served | Failure]:
    outcomes: dict[_Step, Served | Failure] = {}
    shared = order.target.model_copy(update={"shared": True})
    with open_sessions([shared] * max(order.clients), order.query_timeout_s) as sessions:
        for step in steps:
            pool, series = sessions[: step.clients], step.series
            logger.info("%s %s: %d clients", shared.system.name, series.label, step.clients)
            try:
                warm_up(pool, series, order.warmup_budget_s)
                outcomes[step], ms = serve(pool, series, order.duration_s, step.arrival_rate)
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
        harder = spared_by(step.case, [(failed.case, failure)])
        if step.case is failed.case:
            outcomes[step] = same
        elif harder and step.clients >= failed.clients:
            outcomes[step] = harder
    return outcomes | {failed: failure}
