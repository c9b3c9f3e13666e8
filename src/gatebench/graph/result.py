"""The result stage: gather one dataset's receipts into its result file, and keep a copy."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gatebench.config.graph import Duel
from gatebench.core.files import atomic
from gatebench.core.machine import describe_machine
from gatebench.graph.oracle import Oracle
from gatebench.graph.outcomes import Failure, Measured, Void, describe
from gatebench.graph.queries import Query
from gatebench.graph.receipts import GateReceipt, LoadReceipt, MeasureReceipt
from gatebench.graph.records import Fixture, Record
from gatebench.graph.result_file import (
    FORMAT_VERSION,
    Correctness,
    DatasetInfo,
    GraphResult,
    Method,
    Scale,
    Skipped,
    SystemFailed,
    SystemResult,
)
from gatebench.graph.series import SAMPLES, rounded
from gatebench.graph.studies.gathering import Studies, void_everywhere
from gatebench.graph.studies.records import DuelResult, LoadSteps, Recovery


class Entrant(Record):
    """A system that had jobs, and where their receipts are."""

    adapter: str
    server: str
    reuses: str | None
    load: Path
    gate: Path
    measure: Path
    clients: Path | None = None
    recovery: Path | None = None


class DuelEntry(Record):
    """Either the file of a duel's job, or why it had none."""

    duel: Duel
    file: Path | None = None
    absent: str | None = None

    def result(self) -> DuelResult:
        terms = self.duel.model_dump(include={"baseline", "candidate", "margin"})
        unfought = DuelResult(**terms, pinned=self.duel.pin, not_run=self.absent)
        result = DuelResult.read(self.file) if self.file else unfought
        return result.model_copy(update={"fails_regression": self.duel.fails_regression})


class ResultOrder(Record):
    id: str
    name: str
    fixture: Path
    oracle: Path
    queries: list[Query]
    systems: dict[str, Skipped | Entrant]
    reference: str | None
    method: Method
    duels: list[DuelEntry] = []


def write_result(order: ResultOrder, file: Path, kept_folder: Path) -> GraphResult:
    result = assemble(order)
    entrants = [entrant for entrant in order.systems.values() if isinstance(entrant, Entrant)]
    timed = [entrant.measure for entrant in entrants] + [d.file for d in order.duels if d.file]
    samples = [pq.read_table(file.with_suffix(".parquet")) for file in timed]
    proven = _without_voids(pa.concat_tables([SAMPLES.empty_table(), *samples]), result)
    result = keep(result, proven, kept_folder)
    result.write(file)
    return result


def assemble(order: ResultOrder) -> GraphResult:
    fixture, oracle = Fixture.read(order.fixture), Oracle.read(order.oracle)
    entrants = {name: e for name, e in order.systems.items() if isinstance(e, Entrant)}
    gates = {name: GateReceipt.read(entrant.gate) for name, entrant in entrants.items()}
    measures = {name: MeasureReceipt.read(entrant.measure) for name, entrant in entrants.items()}
    studies = Studies(
        [entry.result() for entry in order.duels],
        {name: LoadSteps.read(e.clients).steps for name, e in entrants.items() if e.clients},
        {name: Recovery.read(e.recovery) for name, e in entrants.items() if e.recovery},
    )
    measures, studies = void_everywhere(measures, studies)
    systems = {
        name: entrant
        if isinstance(entrant, Skipped)
        else _system_result(name, entrant, gates[name], measures[name], studies, fixture)
        for name, entrant in order.systems.items()
    }
    ran = {name: system for name, system in systems.items() if isinstance(system, SystemResult)}
    versions = {name: system.engine for name, system in ran.items()}
    postgres = next(
        (v.split(",")[0] for v in versions.values() if v.startswith("PostgreSQL")), None
    )
    machine = next((measure.machine for measure in measures.values()), None) or describe_machine()
    reference = order.reference or next((name for name in ran if _times(ran[name])), None)
    return GraphResult(
        format_version=FORMAT_VERSION,
        generated_at=datetime.now(UTC).replace(microsecond=0),
        scale=Scale(
            nodes=fixture.nodes,
            edges=fixture.edges,
            avg_degree=round(fixture.edges / fixture.nodes, 2),
            shape=fixture.shape,
        ),
        environment={"postgres": postgres, **machine, "versions": versions},
        systems=systems,
        correctness={q.label: _correctness(q, oracle, gates, measures) for q in order.queries},
        speedup_vs=speedups(ran, reference),
        integrity_violations=sum(system.integrity_violations for system in ran.values()),
        dataset=DatasetInfo(
            id=order.id,
            name=order.name,
            fixture_hash=fixture.content_hash,
            degree=fixture.degree,
            seed=fixture.seed,
            reading=fixture.reading,
            starts=oracle.start_names,
        ),
        reference=reference,
        method=order.method,
        duels=studies.duels,
    )


def speedups(
    systems: Mapping[str, SystemResult], reference: str | None
) -> dict[str, dict[str, float | None]]:
    """Each system's median over the reference's. Times from two hosts make no ratio."""
    if reference is None or reference not in systems:
        return {}
    base = _times(systems[reference])
    return {
        name: {
            label: rounded(median / base[label])
            for label, median in _times(system).items()
            if base.get(label) and system.host == systems[reference].host
        }
        for name, system in systems.items()
    }


def keep(result: GraphResult, samples: pa.Table, folder: Path) -> GraphResult:
    """Store the result and its samples under a name that nothing else has, or ever will."""
    for delay in count():
        moment = result.generated_at + timedelta(seconds=delay)
        stem = f"bench-{result.scale.nodes}-{moment:%Y%m%dT%H%M%SZ}"
        record, parquet = folder / f"{stem}.json", folder / "samples" / f"{stem}.parquet"
        named = result.model_copy(update={"kept_as": str(record), "samples": str(parquet)})
        with suppress(FileExistsError):
            if not record.exists():
                with atomic(parquet, once=True) as scratch:
                    pq.write_table(samples, scratch)
                named.write(record, once=True)
                break
    return named


def _without_voids(samples: pa.Table, result: GraphResult) -> pa.Table:
    """A later stage may have voided a cell that was timed. Its probe and duel rows go with it."""
    label = pc.list_element(pc.split_pattern(pc.field("query"), ":"), 0)
    for name, query, cell in result.cells():
        if isinstance(cell, Void):
            samples = samples.filter((pc.field("system") != name) | (label != query))
    return samples


def _times(system: SystemResult) -> dict[str, float]:
    return {k: cell.median_ms for k, cell in system.queries.items() if isinstance(cell, Measured)}


def _system_result(
    name: str,
    entrant: Entrant,
    gate: GateReceipt,
    measure: MeasureReceipt,
    studies: Studies,
    fixture: Fixture,
) -> SystemResult | SystemFailed:
    if measure.failure:
        return SystemFailed(error=measure.failure.error)
    load = LoadReceipt.read(entrant.load)
    # A load that lost data earns no load rate.
    own_load = entrant.reuses is None and not load.integrity.violations
    seconds = load.seconds if own_load else None
    description = gate.description.model_dump() if gate.description else {"engine": entrant.adapter}
    return SystemResult(
        **description,
        reuses=entrant.reuses,
        load_seconds=seconds and rounded(seconds),
        load_edges_per_sec=seconds and round(fixture.edges / seconds),
        protocol_floor_ms=measure.floor_ms,
        queries=measure.cells,
        adapter=entrant.adapter,
        server=entrant.server,
        host=str(measure.machine["host"]),
        measured_at=measure.measured_at,
        busy_share=measure.busy_share,
        store_bytes=load.store_bytes if own_load else None,
        cold_connection_ms=measure.cold_connection_ms,
        preparation=measure.preparation,
        preparation_ms=measure.preparation_ms,
        integrity_violations=measure.integrity.violations,
        integrity_unchecked=measure.unchecked,
        statements={k: cell.statements for k, cell in gate.cells.items() if cell.statements},
        concurrent=studies.concurrent.get(name, []),
        recovery=studies.recoveries.get(name),
    )


def _correctness(
    query: Query,
    oracle: Oracle,
    gates: Mapping[str, GateReceipt],
    measures: Mapping[str, MeasureReceipt],
) -> Correctness:
    answers = {}
    for name, gate in gates.items():
        cell = gate.cells.get(query.label)
        failure = gate.failure if cell is None else cell.verdict
        if cell is not None and cell.answer is not None:
            answers[name] = str(cell.answer)
        elif isinstance(failure, Failure):
            answers[name] = f"error: {describe(failure)}"
    outcomes: Sequence[object] = [measure.cells.get(query.label) for measure in measures.values()]
    return Correctness(
        answers=answers,
        expected=str(oracle.expected(query, oracle.starts[0]).size),
        agree=not any(isinstance(outcome, Void) for outcome in outcomes),
    )
