"""Run the graph suite's stages on real engines, without Snakemake's start-up cost."""

import numpy as np

from gatebench.config.graph import Sampling, System
from gatebench.graph.dataset.fixture import store_fixture
from gatebench.graph.engines.registry import engine_info
from gatebench.graph.model import Graph
from gatebench.graph.orders import DRIVER, GraphCases, GraphSubject
from gatebench.graph.queries import queries_of
from gatebench.graph.workload.oracle import solve
from gatebench.measure.orders import Entrant, GateOrder, MeasureOrder, Method, ResultOrder
from gatebench.measure.stages.gate import run_gate
from gatebench.measure.stages.load import run_load
from gatebench.measure.stages.measure import run_measure
from gatebench.measure.stages.result import write_result
from gatebench.measure.systems.target import Target

BRIEF = Sampling(runs=2, blocks=2, cell_budget_s=0.05, warmup_budget_s=0.01)


def graph_of(nodes, edges):
    src, dst = np.array(edges, dtype=np.int64).reshape(-1, 2).T
    return Graph.build(nodes, src, dst)


class Bench:
    """One dataset in `folder`, to which systems are added."""

    def __init__(self, folder, graph, starts, hops, workloads=("reach",), timeout_s=60):
        self.folder = folder
        self.timeout_s = timeout_s
        self.queries = queries_of(workloads, hops)
        self.fixture = folder / "fixture" / "fixture.json"
        self.oracle = folder / "oracle.parquet"
        self.entrants = {}
        self.duels = []
        store_fixture(graph, self.fixture, shape="file")
        solve(graph, starts, max(hops)).write(self.oracle)

    def target(self, system, adapter=None):
        """`adapter` swaps in another class, such as one with a planted fault."""
        system = System.model_validate(system)
        info = engine_info(system.engine)
        return Target(
            system=system,
            driver=DRIVER,
            adapter=adapter or info.adapter,
            server=info.server,
            needs=info.needs,
            fixture=self.fixture,
            store=self.folder / system.name / "store",
        )

    def receipt(self, target, stage):
        return self.folder / target.system.name / f"{stage}.json"

    def cases(self, target):
        own_reach = target.system.queries.reach
        return GraphCases(oracle=self.oracle, queries=self.queries, own_reach=own_reach)

    def asking(self, target):
        """The fields of a SystemOrder."""
        return {
            "target": target,
            "cases": self.cases(target),
            "query_timeout_s": self.timeout_s,
            "gate": self.receipt(target, "gate"),
        }

    def load(self, target):
        return run_load(target, self.receipt(target, "load"))

    def gate(self, target, **order):
        order = {"load": self.receipt(target, "load"), **order}
        return run_gate(GateOrder(**self.asking(target), **order))

    def measure(self, target, sampling=BRIEF):
        files = {stage: self.receipt(target, stage) for stage in ("load", "gate", "measure")}
        self.entrants[target.system.name] = Entrant(
            adapter=target.system.engine, server=target.system.server, reuses=None, **files
        )
        return run_measure(MeasureOrder(**self.asking(target), sampling=sampling), files["measure"])

    def run(self, system, adapter=None, sampling=BRIEF):
        """Load, gate and measure. Returns each query's outcome."""
        target = self.target(system, adapter)
        self.load(target)
        self.gate(target)
        return self.measure(target, sampling).cells

    def result_order(self):
        subject = GraphSubject(
            id="test", name="test", fixture=self.fixture, oracle=self.oracle, queries=self.queries
        )
        return ResultOrder(
            subject=subject,
            labels=[query.label for query in self.queries],
            kept=self.folder / "bench",
            systems=self.entrants,
            reference=None,
            duels=self.duels,
            method=Method(**BRIEF.model_dump(), query_timeout_s=self.timeout_s),
        )

    def result(self):
        return write_result(self.result_order(), self.folder / "result.json")
