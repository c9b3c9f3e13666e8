import pandas as pd
from gatebench.graph.generators import generate
from gatebench.graph.kept import read_kept
from gatebench.graph.merge import merge
from gatebench.graph.outcomes import Measured, Void
from gatebench.graph.regression.recheck import RecheckOrder, run_recheck
from gatebench.graph.result_file import GraphResult

from graph_support import BRIEF, Bench


def test_an_answer_that_is_wrong_only_when_measured_again_loses_its_published_time(tmp_path):
    bench = Bench(tmp_path, generate("random", 60, 3, 1), [5, 9], [2])
    bench.run("sqlite")
    wrong = bench.target("sqlite", "planted_faults:CountsWrong")
    order = RecheckOrder(
        baselines=[bench.result().kept_as],
        threshold=0.5,  # Every cell is a suspect.
        result=tmp_path / "result.json",
        oracle=bench.oracle,
        targets={"sqlite": wrong},
        gates={"sqlite": bench.receipt(wrong, "gate")},
        queries=bench.queries,
        sampling=BRIEF,
        query_timeout_s=60,
        source=bench.result_order(),
        kept=tmp_path / "bench",
    )
    [comparison] = run_recheck(order, tmp_path / "comparison.json").by_baseline.values()
    assert "reach2hop" in [change.query for change in comparison.found("regressed")]

    [served] = merge(read_kept(tmp_path / "bench").runs)
    current = GraphResult.read(order.result)
    for result in (current, served.result, bench.result()):
        assert isinstance(result.ran["sqlite"].queries["reach2hop"], Void)
        assert isinstance(result.ran["sqlite"].queries["prop_scan"], Measured)
        assert not result.correctness["reach2hop"].agree
    assert "reach2hop" not in set(pd.read_parquet(current.samples)["query"])
