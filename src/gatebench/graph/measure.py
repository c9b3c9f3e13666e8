"""The measure stage: time what passed the gate, in blocks, each on a fresh connection."""

import logging
import platform
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gatebench.config.graph import Sampling
from gatebench.core.files import atomic
from gatebench.core.machine import busy_share, describe_machine, utc_now
from gatebench.graph.gate import from_start, safest_first, spared_by, starts_of
from gatebench.graph.host import Connected, Host
from gatebench.graph.oracle import Oracle
from gatebench.graph.outcomes import Errored, Failed, Failure, Outcome, Void, Yardstick, describe
from gatebench.graph.queries import PROBE_ROWS, Query
from gatebench.graph.receipts import (
    GateCell,
    GateReceipt,
    Integrity,
    MeasureReceipt,
    Passed,
    note_for_retry,
)
from gatebench.graph.series import SAMPLES, Expectation, Series, rounded
from gatebench.graph.session import Session, open_session
from gatebench.graph.target import Target
from gatebench.graph.yardstick import Pace, read_pace, yardstick_from

logger = logging.getLogger(__name__)


def run_measure(
    target: Target,
    queries: Sequence[Query],
    sampling: Sampling,
    query_timeout_s: float,
    oracle_file: Path,
    gate_file: Path,
    receipt_file: Path,
) -> MeasureReceipt:
    """The samples go beside the receipt, as Parquet."""
    gate = GateReceipt.read(gate_file)
    refused = {k: c.verdict for k, c in gate.cells.items() if not isinstance(c.verdict, Passed)}
    receipt = MeasureReceipt(failure=gate.failure, cells=refused, integrity=gate.integrity)
    samples, busy = SAMPLES.empty_table(), None
    if len(refused) < len(gate.cells):
        busy = busy_share()
        try:
            with open_session(target, query_timeout_s) as session:
                measurement = Measurement(
                    session, queries, gate, Oracle.read(oracle_file), sampling
                )
                receipt, samples = measurement.run()
            trouble = session.lost
        except Failed as failed:
            trouble = f"timing could not start: {failed}"
            receipt = MeasureReceipt(
                cells=dict.fromkeys(gate.cells, Errored(error=trouble)) | refused
            )
        if trouble:
            logger.warning("%s: %s", target.system.name, trouble)
            note_for_retry(receipt_file, trouble)
    with atomic(receipt_file.with_suffix(".parquet")) as scratch:
        pq.write_table(samples, scratch)
    setting = {"measured_at": utc_now(), "machine": describe_machine(), "busy_share": busy}
    receipt = receipt.model_copy(update=setting)
    receipt.write(receipt_file)
    return receipt


def series_of(query: Query, cell: GateCell, oracle: Oracle) -> list[Series]:
    """The timed statement of a cell that passed the gate, then its probe if it has one."""
    assert isinstance(cell.verdict, Passed)
    assert cell.statements is not None
    expectations = [
        Expectation(start, oracle.expected(query, start).size, from_start(query, start, oracle))
        for start in starts_of(query, oracle)
    ]
    series = [Series(query.label, cell.statements.timed, expectations, cell.verdict.round_s)]
    if cell.statements.probe is not None:
        capped = [replace(each, count=min(each.count, PROBE_ROWS)) for each in expectations]
        series.append(Series(f"{query.label}:probe", cell.statements.probe, capped))
    return series


class Measurement:
    """Blocks go round all the cells, so that a slow spell of the machine widens every cell's
    interval instead of shifting one cell's median."""

    def __init__(
        self,
        session: Session,
        queries: Sequence[Query],
        gate: GateReceipt,
        oracle: Oracle,
        sampling: Sampling,
    ) -> None:
        assert gate.description is not None
        self._session = session
        self._queries = queries
        self._sampling = sampling
        self._failures: dict[Query, Failure] = {}
        self._live: dict[Query, list[Series]] = {}
        for query in safest_first(queries):
            cell = gate.cells[query.label]
            if isinstance(cell.verdict, Passed):
                self._live[query] = series_of(query, cell, oracle)
            else:
                self._failures[query] = cell.verdict
        self._floor = Series("floor", gate.description.floor_query, [Expectation(0, 1)])
        self._connections: list[Connected] = []
        self._cold_s: list[float] = []
        self._paces: dict[str, list[tuple[Pace, Pace]]] = defaultdict(list)

    def run(self) -> tuple[MeasureReceipt, pa.Table]:
        integrity, unchecked, pages = self._session.ensure_loaded(), None, {}
        if not integrity.violations:
            for block in range(self._sampling.blocks):
                self._take_block(block)
            pages = {query: self._pages(series[0]) for query, series in self._live.items()}
            try:
                integrity = self._session.inspect()
            except Failed as failed:
                unchecked = str(failed)
        if integrity.violations:
            void = Void(void=f"at timing, {integrity.verdict}")
            cells = {query.label: void for query in self._queries}
            return MeasureReceipt(cells=cells, integrity=integrity), SAMPLES.empty_table()
        return self._receipt(pages, integrity, unchecked), self._samples()

    def _take_block(self, block: int) -> None:
        wanting = [q for q, series in self._live.items() if series[0].wants_more(self._sampling)]
        if not wanting:
            return
        name = self._session.target.system.name
        logger.info("%s: block %d of %d", name, block + 1, self._sampling.blocks)
        self._connect_cold(wanting)
        with suppress(Failed):  # Without a floor, the report leaves that figure blank.
            self._floor.take_block(self._session, block, self._sampling)
        before = read_pace()
        for query in wanting:
            with self._recording(query):
                for series in self._live.get(query, ()):
                    series.take_block(self._session, block, self._sampling)
                    after = read_pace()
                    self._paces[series.label].append((before, after))
                    before = after

    def _connect_cold(self, wanting: list[Query]) -> None:
        """Connect, and time the shallowest traversal once, as a client without a pool would."""
        query = next((query for query in wanting if query.hops), wanting[0])
        series = self._live[query][0]
        with self._recording(query):
            connected = self._session.connect()
            self._connections.append(connected)
            shallowest = min((other.hops for other in self._queries if other.hops), default=None)
            affordable = series.round_s / len(series.starts) <= self._sampling.warmup_budget_s
            if query.hops == shallowest and affordable:
                first = self._session.query(Host.sample, series.text, series.starts[:1], 1, 0)
                seconds = series.checked(first, self._session).seconds
                self._cold_s.append(connected.connect_s + connected.preparation_s + seconds)

    @contextmanager
    def _recording(self, query: Query) -> Iterator[None]:
        """A failure takes the cell's earlier samples with it, and those of deeper cells."""
        try:
            yield
        except Failed as failed:
            name = self._session.target.system.name
            logger.warning("%s %s: %s", name, query.label, describe(failed.failure))
            if self._session.lost and self._live[query][0].blocks:
                return  # It was not asked again. What it had answered stands.
            self._failures[query] = failed.failure
            for other in self._live:
                if spared := spared_by(other, [(query, failed.failure)]):
                    self._failures[other] = spared
            self._live = {q: s for q, s in self._live.items() if q not in self._failures}

    def _pages(self, series: Series) -> int | None:
        """The median over the starts. Counting means running again, so a slow cell has none."""
        if series.round_s > self._sampling.cell_budget_s:
            return None
        try:
            counts = [self._session.query(Host.pages, series.text, s) for s in series.starts]
        except Failed:
            return None
        known = [count for count in counts if count is not None]
        return round(statistics.median(known)) if known else None

    def _receipt(
        self, pages: dict[Query, int | None], integrity: Integrity, unchecked: str | None
    ) -> MeasureReceipt:
        outcomes: dict[Query, Outcome] = dict(self._failures)
        for query, (timed, *probes) in self._live.items():
            probe_ms = probes[0].summary().median_ms if probes and probes[0].blocks else None
            summary = timed.summary()
            yardstick = self._yardstick(timed.label, summary.median_ms)
            details = {"buffers": pages[query], "probe_ms": probe_ms, "yardstick": yardstick}
            outcomes[query] = summary.model_copy(update=details)
        prepared = [each for each in self._connections if each.preparation]
        trusted = not any(isinstance(failure, Void) for failure in self._failures.values())
        return MeasureReceipt(
            cells={query.label: outcomes[query] for query in self._queries},
            floor_ms=self._floor.summary().median_ms if self._floor.blocks else None,
            cold_connection_ms=_median_ms(self._cold_s) if trusted else None,
            preparation=prepared[0].preparation if prepared else None,
            preparation_ms=_median_ms([each.preparation_s for each in prepared]),
            integrity=integrity,
            unchecked=unchecked,
        )

    def _yardstick(self, label: str, median_ms: float) -> Yardstick | None:
        target = self._session.target
        if target.system.server == "external":
            return None  # It may be on another machine, whose speed is not known here.
        return yardstick_from(self._paces[label], median_ms if target.server else None)

    def _samples(self) -> pa.Table:
        name, host = self._session.target.system.name, platform.node()
        every = [self._floor, *(series for cell in self._live.values() for series in cell)]
        return pa.Table.from_pylist([row for s in every for row in s.rows(name, host)], SAMPLES)


def _median_ms(seconds: list[float]) -> float | None:
    return rounded(statistics.median(seconds) * 1000) if seconds else None
