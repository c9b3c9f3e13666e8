"""`graph.result`, `graph.kept` and `graph.regression`, which knew one kind of result."""

from pathlib import Path

from gatebench.config.graph import Sampling
from gatebench.core.record import Record
from gatebench.graph.orders import GraphSubject
from gatebench.graph.queries import Query
from gatebench.graph.results import GraphResult, GraphSystem
from gatebench.measure import orders
from gatebench.measure.history import archive
from gatebench.measure.history.result_file import Result
from gatebench.measure.orders import Entrant, Method, Skipped
from gatebench.measure.regression import recheck
from gatebench.measure.regression.comparison import Comparisons
from gatebench.measure.stages import result as result_stage
from gatebench.measure.studies.records import DuelResult
from gatebench.released.graph_stages import asking
from gatebench.released.graph_target import Target

SystemResult = GraphSystem


class DuelEntry(orders.DuelEntry):
    def result(self) -> DuelResult:
        return result_stage.duel_result(self)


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

    def current(self, kept: Path) -> orders.ResultOrder:
        labels = [query.label for query in self.queries]
        return orders.ResultOrder(
            **dict(self), subject=GraphSubject(**dict(self)), labels=labels, kept=kept
        )


class RecheckOrder(Record):
    baselines: list[Path]
    threshold: float
    result: Path
    oracle: Path
    targets: dict[str, Target]
    gates: dict[str, Path]
    queries: list[Query]
    sampling: Sampling
    query_timeout_s: float
    source: ResultOrder | None = None
    kept: Path | None = None
    by_clock: bool = False


def write_result(order: ResultOrder, file: Path, kept_folder: Path) -> Result:
    return result_stage.write_result(order.current(kept_folder), file)


def assemble(order: ResultOrder) -> Result:
    return result_stage.assemble(order.current(Path()))


def read_result(file: Path) -> GraphResult:
    return archive.read_result(file, GraphResult)


def read_kept(folder: Path) -> archive.Kept:
    return archive.read_kept(folder, GraphResult)


def work_differences(baseline: GraphResult, current: GraphResult) -> list[str]:
    return current.differences_from(baseline)


def run_recheck(order: RecheckOrder, file: Path) -> Comparisons:
    systems = {
        name: asking(target, order.queries, order.query_timeout_s, order.oracle, order.gates[name])
        | {"sampling": order.sampling}
        for name, target in order.targets.items()
    }
    source = order.source.current(order.kept) if order.source and order.kept else None
    fields = {
        "systems": systems,
        "source": source,
        "result_kind": "gatebench.graph.results:GraphResult",
    }
    return recheck.run_recheck(orders.RecheckOrder.model_validate(dict(order) | fields), file)
