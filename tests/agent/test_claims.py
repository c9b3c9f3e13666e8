"""What the report may claim, and what it must warn of."""

from pathlib import Path

import numpy as np
import pytest

from agent.study import Study
from gatebench.agent import runner
from gatebench.agent.records import Slot
from gatebench.report.agent import build_view


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """One pair that really ran, on a busy machine, against a program."""
    folder = tmp_path_factory.mktemp("claims")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(runner, "busy_share", lambda: 0.9)
        Path("arm.sh").write_text("echo one")
        arm = {"name": "mine", "like": "sql", "program": ["sh", "arm.sh", "{command}"]}
        tables = {"points": 10, "arms": ["sql", arm]}
        study = Study(tables, tasks=["K01"], repeats=1, arms=["sql", "mine"]).run()
        before = study.report()
        Path("arm.sh").write_text("echo two")
        return study.run().result(), before, study.report(), folder


def view_with(result, folder, outcomes):
    """`outcomes` has, for each pair, each arm's status and time."""
    [round], model = result.rounds, result.attempts[0]
    attempts = [
        model.model_copy(
            update={"trial_id": f"{number}{arm}", "pair_id": str(number), "arm": arm}
            | {"status": status, "task_wall_ms": ms}
        )
        for number, pair in enumerate(outcomes)
        for arm, (status, ms) in zip(round.run.arms, pair, strict=True)
    ]
    round = round.model_copy(update={"slots": [Slot(**dict(one)) for one in attempts]})
    file = folder / "made.json"
    changed = result.model_copy(update={"rounds": [round], "attempts": attempts})
    file.write_text(changed.model_dump_json())
    return build_view([file])


@pytest.mark.parametrize(("alone", "leader"), [(6, None), (7, "sql")])
def test_the_claim_on_accuracy_allows_for_the_one_on_time(real, tmp_path, alone, leader):
    view = view_with(real[0], tmp_path, [[("success", 1), ("wrong_answer", 1)]] * alone)
    assert view.contrast.p_value < 0.05
    assert view.contrast.leader == leader


def test_equal_arms_are_told_apart_less_often_than_plain_intervals_would(real, tmp_path):
    random = np.random.default_rng(12)
    plain = claimed = 0
    for _ in range(300):
        times = random.lognormal(5, 0.4, (8, 2))
        view = view_with(real[0], tmp_path, [[("success", ms) for ms in pair] for pair in times])
        low, high = view.total.ratio.interval
        plain += not low <= 1 <= high
        claimed += view.time_verdict in ("faster", "slower")
    assert claimed <= 0.035 * 300 < plain


def test_a_clear_lead_in_time_is_still_claimed(real, tmp_path):
    pairs = [[("success", 100), ("success", 200 + number)] for number in range(6)]
    assert view_with(real[0], tmp_path, pairs).time_verdict == "slower"


def test_the_report_warns_of_a_busy_machine(real):
    assert "other work used up to 90% of its cores when the timing of round 1 began" in real[1]


def test_a_replaced_program_is_marked_and_runs_no_trial_again(real):
    result, before, after, _ = real
    assert "has changed" not in before
    assert "The program of `mine` has changed since round 1" in after
    assert (len(result.rounds), len(result.attempts)) == (1, 2)


def test_a_program_leaves_no_copy_of_its_database_behind(real):
    loads = real[3] / "results/tables/loads"
    assert list(loads.rglob("*.duckdb")) == [loads / "basic-1/store.duckdb"]
