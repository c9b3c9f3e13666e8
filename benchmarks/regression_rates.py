"""How often the regression gate is wrong, on real PostgreSQL. 40 runs take about 40 minutes.

Every run has four cells and starts its own servers. A slowdown is real work that is added to one
query. It is sized beforehand by the check that is to find it, since the same work is a smaller
share of a call in a duel. Each run of the stored gate has a baseline of its own.
"""

import argparse
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measuring import print_table

from gatebench.config.graph import REGRESSION_THRESHOLD, Dataset, Duel, GraphConfig, System
from gatebench.graph.dataset.fixture import build_fixture
from gatebench.graph.engines.registry import engine_info
from gatebench.graph.engines.sql import RECURSIVE_UNION
from gatebench.graph.jobs import GraphJobs
from gatebench.graph.orders import DRIVER, GraphCases, GraphSubject
from gatebench.graph.queries import Query, queries_of
from gatebench.graph.workload.oracle import build_oracle
from gatebench.measure.history.result_file import Result
from gatebench.measure.orders import (
    DuelOrder,
    Entrant,
    GateOrder,
    MeasureOrder,
    Method,
    RecheckOrder,
    ResultOrder,
    SystemOrder,
)
from gatebench.measure.regression.comparison import Comparison, compare
from gatebench.measure.regression.recheck import run_recheck
from gatebench.measure.stages.gate import run_gate
from gatebench.measure.stages.load import run_load
from gatebench.measure.stages.measure import run_measure
from gatebench.measure.stages.result import assemble
from gatebench.measure.studies.duel import run_duel
from gatebench.measure.studies.records import Paired
from gatebench.measure.systems.target import Target

DEFAULTS = GraphConfig()
QUERIES = queries_of(["reach"], [1, 2, 3])
SLOWED_HOPS = (2, 3)


class Lab:
    """Two loaded copies of one graph, and gatebench's own stages."""

    def __init__(self, folder: Path, blocks: int) -> None:
        self.folder, self.sampling = folder, GraphConfig(blocks=blocks)
        self.fixture, self.oracle = folder / "fixture.json", folder / "oracle.parquet"
        build_fixture(Dataset(name="random", nodes=[20_000]), 42, self.fixture)
        build_oracle(self.fixture, 5, 3, 42, self.oracle)
        self._gates: dict[str, Path] = {}
        for side in ("old", "new"):
            run_load(self.build(side), folder / side / "load.json")

    def build(self, side: str, hops: int = 0, rows: int = 0) -> Target:
        """Its query of `hops` also counts `rows` rows.

        All others count none, by the same clause, because the clause alone can change the plan.
        """
        counted = f"CASE {{hops}} WHEN {hops} THEN {rows} ELSE 0 END"
        extra = f"(SELECT count(*) FROM (SELECT generate_series(1, {counted})) s) >= 0"
        reach = f"{RECURSIVE_UNION} WHERE id <> {{start}} AND {extra}"
        system = System.model_validate({"name": side, "engine": "cte", "queries": {"reach": reach}})
        info, store = engine_info("cte"), self.folder / side / "store"
        return Target(
            system=system,
            driver=DRIVER,
            adapter=info.adapter,
            server="postgres",
            fixture=self.fixture,
            store=store,
        )

    def gated(self, target: Target, queries: list[Query] = QUERIES) -> SystemOrder:
        """Each build goes through the gate once, with all of its queries."""
        assert isinstance(target.system, System)
        cases = GraphCases(
            oracle=self.oracle, queries=QUERIES, own_reach=target.system.queries.reach
        )
        is_new = (key := target.model_dump_json()) not in self._gates
        gate = self._gates.setdefault(key, self.folder / f"gate-{len(self._gates)}.json")
        order = SystemOrder(target=target, cases=cases, query_timeout_s=60, gate=gate)
        if is_new:
            run_gate(GateOrder(**dict(order), load=target.store.with_name("load.json")))
        return order.model_copy(update={"cases": cases.model_copy(update={"queries": queries})})

    def measure_order(self, target: Target) -> MeasureOrder:
        return MeasureOrder(**dict(self.gated(target)), sampling=self.sampling)

    def measure(self, target: Target, name: str) -> Result:
        timing, receipt = self.measure_order(target), self.folder / "measure.json"
        run_measure(timing, receipt)
        entrant = Entrant(
            adapter="cte",
            server="managed",
            reuses=None,
            load=target.store.with_name("load.json"),
            gate=timing.gate,
            measure=receipt,
        )
        order = ResultOrder(
            subject=GraphSubject(
                id="random",
                name="random",
                fixture=self.fixture,
                oracle=self.oracle,
                queries=QUERIES,
            ),
            labels=[query.label for query in QUERIES],
            systems={"cte": entrant},
            reference=None,
            method=Method.model_validate(self.sampling, from_attributes=True),
            kept=self.folder / "bench",
        )
        result = assemble(order)
        result.write(self.folder / f"{name}.json")
        return result

    def recheck(self, target: Target, baseline: str, current: str) -> Comparison:
        order = RecheckOrder(
            baselines=[self.folder / f"{baseline}.json"],
            threshold=REGRESSION_THRESHOLD,
            result=self.folder / f"{current}.json",
            result_kind=GraphJobs.result_kind,
            systems={"cte": self.measure_order(target)},
        )
        [comparison] = run_recheck(order, self.folder / "comparison.json").by_baseline.values()
        return comparison

    def duel(
        self, candidate: Target, seed: int, pin: bool, queries: list[Query] = QUERIES
    ) -> dict[str, Paired]:
        order = DuelOrder(
            duel=Duel(baseline="old", candidate="new", pin=pin),
            sides=(self.gated(self.build("old"), queries), self.gated(candidate, queries)),
            warmup_budget_s=DEFAULTS.warmup_budget_s,
            seed=seed,
        )
        cells = run_duel(order, self.folder / "duel.json").cells
        paired = {label: cell for label, cell in cells.items() if isinstance(cell, Paired)}
        assert len(paired) == len(queries), cells
        return paired

    def ratio_in_duel(self, candidate: Target, query: Query, step: int, pin: bool) -> float:
        return self.duel(candidate, step, pin, [query])[query.label].ratio

    def ratio_when_stored(self, candidate: Target, query: Query, _step: int) -> float:
        sides = [self.measure(target, "sizing") for target in (self.build("old"), candidate)]
        return slowdown_of(compare(sides[0], sides[1], REGRESSION_THRESHOLD), query.label)

    def slowed(
        self, hops: int, factor: float, ratio_of: Callable[[Target, Query, int], float]
    ) -> Target:
        """The added time is about proportional to the rows. One ratio is too noisy to size it."""
        query, rows = Query("reach", hops), 2000
        tried: list[tuple[int, float]] = []
        for step in range(12):
            tried.append((rows, ratio_of(self.build("new", hops, rows), query, step) - 1))
            counted, added = map(sum, zip(*tried[len(tried) // 3 :], strict=True))
            rows = max(1, round((factor - 1) * counted / added)) if added > 0 else rows * 2
        return self.build("new", hops, rows)


class Tally:
    def __init__(self) -> None:
        self.alarms: Counter[str] = Counter()
        self.finds: Counter[str] = Counter()
        self.slowdowns: dict[str, list[float]] = defaultdict(list)

    def add(self, method: str, alarm: bool, found: bool, slowdown: float) -> None:
        self.alarms[method] += alarm
        self.finds[method] += found
        self.slowdowns[method].append(slowdown)


def stored_runs(lab: Lab, runs: int, tally: Tally) -> None:
    same = lab.build("new")
    slow = {hops: lab.slowed(hops, 1.5, lab.ratio_when_stored) for hops in SLOWED_HOPS}
    # All baselines come first, so that minutes pass before the run that each is compared with.
    baselines = [lab.measure(lab.build("old"), f"baseline-{run}") for run in range(runs)]
    for run, baseline in enumerate(baselines):
        hops = SLOWED_HOPS[run % len(SLOWED_HOPS)]
        cell, by_clock, at_once, rechecked = ("cte", Query("reach", hops).label), [], [], []
        for name, target in ((f"same-{run}", same), (f"slow-{run}", slow[hops])):
            current = lab.measure(target, name)
            by_clock.append(compare(baseline, current, REGRESSION_THRESHOLD, by_clock=True))
            at_once.append(compare(baseline, current, REGRESSION_THRESHOLD))
            rechecked.append(lab.recheck(target, f"baseline-{run}", name))
        for method, comparisons, flagged in (
            ("plain 1.20× rule", by_clock, lambda each: each.suspects),
            ("`gatebench compare --by-clock`", by_clock, regressed),
            ("`gatebench compare`", at_once, regressed),
            ("`snakemake regression`", rechecked, regressed),
        ):
            alarms, finds = map(flagged, comparisons)
            slowdown = slowdown_of(comparisons[1], cell[1])
            tally.add(f"stored baseline, {method}", bool(alarms), cell in finds, slowdown)
        print(f"stored {run + 1}: {tally.alarms.values()} {tally.finds.values()}", file=sys.stderr)


def slowdown_of(comparison: Comparison, label: str) -> float:
    [change] = [change for change in comparison.changes if change.query == label]
    assert change.ratio, change
    return change.adjusted_ratio or change.ratio


def regressed(comparison: Comparison) -> list[tuple[str, str]]:
    return [(change.system, change.query) for change in comparison.found("regressed")]


def duel_runs(lab: Lab, runs: int, pin: bool, tally: Tally) -> None:
    ratio_of = partial(lab.ratio_in_duel, pin=pin)
    slow = {hops: lab.slowed(hops, 1.1, ratio_of) for hops in SLOWED_HOPS}
    method = "duel, pinned" if pin else "duel"
    for run in range(runs):
        hops = SLOWED_HOPS[run % len(SLOWED_HOPS)]
        unchanged = lab.duel(lab.build("new"), run, pin).values()
        slowed = lab.duel(slow[hops], run, pin)[Query("reach", hops).label]
        alarm = any(cell.verdict == "slower" for cell in unchanged)
        tally.add(method, alarm, slowed.verdict == "slower", slowed.ratio)
        verdicts = [(round(cell.ratio, 3), cell.verdict) for cell in (*unchanged, slowed)]
        print(f"{method} {run + 1}: {verdicts}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--blocks", type=int, default=DEFAULTS.blocks, help="of a stored result")
    parser.add_argument("--only", choices=["stored", "duel"])
    parser.add_argument("--pin", action="store_true", help="pin the duels to one core")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave every result in DIR")
    arguments, tally = parser.parse_args(), Tally()
    runs = arguments.runs
    with tempfile.TemporaryDirectory() as scratch:
        lab = Lab(arguments.keep or Path(scratch), arguments.blocks)
        if arguments.only != "duel":
            stored_runs(lab, runs, tally)
        if arguments.only != "stored":
            duel_runs(lab, runs, arguments.pin, tally)
    rows = [
        (
            method,
            f"{tally.alarms[method]} of {runs}",
            f"{statistics.median(slowdowns):.2f}×",
            f"{tally.finds[method]} of {runs}",
        )
        for method, slowdowns in tally.slowdowns.items()
    ]
    print_table(("method", "false alarms", "planted slowdown, as measured", "found"), rows)


if __name__ == "__main__":
    main()
