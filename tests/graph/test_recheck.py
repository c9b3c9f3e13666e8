import pandas as pd

from gatebench.graph.dataset.generators import generate
from gatebench.graph.jobs import GraphJobs
from gatebench.graph.results import GraphResult
from gatebench.measure.history.archive import read_kept
from gatebench.measure.history.merge import merge
from gatebench.measure.orders import MeasureOrder, RecheckOrder
from gatebench.measure.outcomes import Measured, Void
from gatebench.measure.regression.recheck import run_recheck
from graph_support import BRIEF, Bench


def test_an_answer_that_is_wrong_only_when_measured_again_loses_its_published_time(tmp_path):
    bench = Bench(tmp_path, generate("random", 60, 3, 1), [5, 9], [2])
    bench.run("sqlite")
    wrong = bench.target("sqlite", "planted_faults:CountsWrong")
    order = RecheckOrder(
        baselines=[bench.result().kept_as],
        threshold=0.5,  # Every cell is a suspect.
        result=tmp_path / "result.json",
        result_kind=GraphJobs.result_kind,
        systems={"sqlite": MeasureOrder(**bench.asking(wrong), sampling=BRIEF)},
        source=bench.result_order(),
    )
    [comparison] = run_recheck(order, tmp_path / "comparison.json").by_baseline.values()
    assert "reach2hop" in [change.query for change in comparison.found("regressed")]

    [served] = merge(read_kept(tmp_path / "bench", GraphResult).runs)
    current = GraphResult.read(order.result)
    for result in (current, served.result, bench.result()):
        assert isinstance(result.ran["sqlite"].queries["reach2hop"], Void)
        assert isinstance(result.ran["sqlite"].queries["prop_scan"], Measured)
        assert not result.correctness["reach2hop"].agree
    assert "reach2hop" not in set(pd.read_parquet(current.samples)["query"])
