"""The orders of `graph.studies`, which named an oracle and its queries."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gatebench.config.graph import Duel
from gatebench.core.record import Record
from gatebench.graph.queries import Query
from gatebench.graph.workload.oracle import Oracle
from gatebench.measure import orders, winners
from gatebench.measure.receipts import GateReceipt, Passed
from gatebench.measure.studies import clients, duel, recovery
from gatebench.measure.studies.records import DuelResult, LoadSteps, Recovery
from gatebench.released.graph_stages import Series, asking, safest_first, series_of
from gatebench.released.graph_target import Target

DuelVerdict = winners.Verdict


class GatedSystem(Record):
    target: Target
    gate: Path
    oracle: Path
    queries: list[Query]
    query_timeout_s: float
    warmup_budget_s: float

    def passed(self) -> dict[Query, Series]:
        cells, oracle = GateReceipt.read(self.gate).cells, Oracle.read(self.oracle)
        return {
            query: series_of(query, cell, oracle)[0]
            for query in safest_first(self.queries)
            if (cell := cells.get(query.label)) and isinstance(cell.verdict, Passed)
        }

    def fields(self) -> dict[str, Any]:
        return dict(self) | asking(
            self.target, self.queries, self.query_timeout_s, self.oracle, self.gate
        )


class ClientsOrder(GatedSystem):
    clients: list[int]
    duration_s: float
    arrival_rate: float | None


class RecoveryOrder(GatedSystem):
    clients: int


class DuelOrder(Record):
    duel: Duel
    targets: tuple[Target, Target]
    gates: tuple[Path, Path]
    oracle: Path
    queries: list[Query]
    query_timeout_s: float
    warmup_budget_s: float
    seed: int


def run_clients(order: ClientsOrder, file: Path) -> LoadSteps:
    return clients.run_clients(orders.ClientsOrder(**order.fields()), file)


def run_recovery(order: RecoveryOrder, file: Path) -> Recovery:
    return recovery.run_recovery(orders.RecoveryOrder(**order.fields()), file)


def run_duel(order: DuelOrder, file: Path) -> DuelResult:
    sides = [
        asking(target, order.queries, order.query_timeout_s, order.oracle, gate)
        for target, gate in zip(order.targets, order.gates, strict=True)
    ]
    return duel.run_duel(orders.DuelOrder.model_validate(dict(order) | {"sides": sides}), file)


def judge(block_ratios: Sequence[float], margin: float, cells: int) -> tuple[Any, ...]:
    return winners.judge(block_ratios, margin, cells)
