"""Run the graph suite's stages on real engines, without Snakemake's start-up cost."""

import numpy as np
from gatebench.graph.fixture import store_fixture
from gatebench.graph.gate import run_gate
from gatebench.graph.loading import run_load
from gatebench.graph.measure import run_measure
from gatebench.graph.oracle import solve
from gatebench.graph.result import Entrant, ResultOrder, write_result
from gatebench.graph.result_file import Method
from gatebench.graph.target import Target

from gatebench.config.graph import Sampling, System
from gatebench.graph.engines.registry import engine_info
from gatebench.graph.model import Graph
from gatebench.graph.queries import queries_of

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
            adapter=adapter or info.adapter,
            server=info.server,
            needs=info.needs,
            fixture=self.fixture,
            store=self.folder / system.name / "store",
        )

    def receipt(self, target, stage):
        return self.folder / target.system.name / f"{stage}.json"

    def load(self, target):
        return run_load(target, self.receipt(target, "load"))

    def gate(self, target):
        files = self.oracle, self.receipt(target, "load"), self.receipt(target, "gate")
        return run_gate(target, self.queries, self.timeout_s, *files)

    def measure(self, target, sampling=BRIEF):
        files = {stage: self.receipt(target, stage) for stage in ("load", "gate", "measure")}
        self.entrants[target.system.name] = Entrant(
            adapter=target.system.engine, server=target.system.server, reuses=None, **files
        )
        receipts = self.oracle, files["gate"], files["measure"]
        return run_measure(target, self.queries, sampling, self.timeout_s, *receipts)

    def run(self, system, adapter=None, sampling=BRIEF):
        """Load, gate and measure. Returns each query's outcome."""
        target = self.target(system, adapter)
        self.load(target)
        self.gate(target)
        return self.measure(target, sampling).cells

    def result_order(self):
        return ResultOrder(
            id="test",
            name="test",
            fixture=self.fixture,
            oracle=self.oracle,
            queries=self.queries,
            systems=self.entrants,
            reference=None,
            duels=self.duels,
            method=Method(**BRIEF.model_dump(), query_timeout_s=self.timeout_s),
        )

    def result(self):
        return write_result(self.result_order(), self.folder / "result.json", self.folder / "bench")
