"""`gatebench run` and `snakemake regression`, through the real pipeline."""

import json

import pytest

from support import Project, jobs_in

pytestmark = pytest.mark.slow

RESULT = "results/graph/random-80/result.json"
# Right at one hop, and some hundred times the work.
SLOW = """SELECT DISTINCT dst FROM edges WHERE src = {start} AND (
  WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)
  SELECT count(*) FROM n) > 0"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    graph = {
        "datasets": [{"name": "random", "nodes": 80, "degree": 3, "hops": [1]}],
        "systems": ["sqlite"],
        "warmup_budget_s": 0.01,
        "cell_budget_s": 2,
    }
    project = Project(tmp_path_factory.mktemp("regression"), suites=["graph"], graph=graph)
    project.printed = project.gatebench("run", "--scale", "80", "--systems", "sqlite")
    project.gatebench("baseline", RESULT)
    return project


def test_run_prints_the_table_and_the_path_and_is_the_same_workflow(project):
    cell = json.loads((project / RESULT).read_text())["systems"]["sqlite"]["queries"]["reach1hop"]
    row = next(line.split() for line in project.printed.splitlines() if "  sqlite  " in line)
    assert float(row[2]) == pytest.approx(cell["median_ms"], rel=0.01)
    assert f"Result: {RESULT}" in project.printed
    assert not project.planned("reports/graph.md")


def test_samples_that_are_reused_say_so_even_in_a_new_result(project):
    said = project.gatebench("run", "--systems", "sqlite,csr", "--compare-baseline")
    assert "sqlite is unchanged since" in said
    assert "sqlite was not timed again, so it is compared with its own samples" in said
    assert "csr is unchanged" not in said


def test_a_slowdown_is_measured_again_and_fails_the_gate_which_keeps_its_report(project):
    systems = [{"name": "sqlite", "queries": {"reach": SLOW}}, {"name": "was", "engine": "sqlite"}]
    duel = {"baseline": "was", "candidate": "sqlite", "budget_s": 3}
    graph = {"systems": systems, "duels": [duel], "baseline": "results/bench/baseline.json"}
    (project / "slow.json").write_text(json.dumps({"graph": graph}))
    baseline = (project / "results/bench/baseline.json").read_bytes()

    said = project.run("regression", "--configfile", "slow.json", expect=1)
    assert "REGRESSION detected:" in said
    assert "random-80: sqlite reach1hop: " in said
    assert "at the baseline's machine speed, first measured at" in said
    assert "duel of sqlite against was, reach1hop: " in said
    assert "was reach1hop: missing from the baseline" in said
    assert "not timed again" not in said
    assert "Traceback" not in said
    report = (project / "reports/regression.md").read_text()
    assert "**regressed**" in report
    assert "The clock alone" not in report
    assert "| slower |" in report
    assert (project / "results/bench/baseline.json").read_bytes() == baseline

    again = project.run("regression", "--configfile", "slow.json", expect=1)
    assert set(jobs_in(again)) == {"regression"}


def test_the_config_can_leave_the_verdict_to_the_clock(project):
    graph = {
        "systems": [{"name": "sqlite", "queries": {"reach": SLOW}}],
        "baseline": "results/bench/baseline.json",
        "regression_by_clock": True,
    }
    (project / "clock.json").write_text(json.dumps({"graph": graph}))
    said = project.run("regression", "--configfile", "clock.json", expect=1)
    assert "first measured at" in said
    assert "machine speed" not in said
    assert "The clock alone decides here" in (project / "reports/regression.md").read_text()


def test_run_says_that_it_left_a_configured_baseline_alone(project):
    (project / "base.json").write_text('{"graph": {"baseline": "results/bench/baseline.json"}}')
    assert "add --compare-baseline" in project.gatebench("run", "--configfile", "base.json")


def test_run_exits_with_1_for_a_wrong_answer(project):
    wrong = {"name": "sqlite", "queries": {"reach": "SELECT {start}"}}
    (project / "wrong.json").write_text(json.dumps({"graph": {"systems": [wrong]}}))
    said = project.gatebench("run", "--configfile", "wrong.json", expect=1)
    assert "WRONG ANSWER:\n  random-80: sqlite reach1hop: from start" in said


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--systems", "duckbd"], "did you mean 'duckdb'?"),
        (["--systems", "PostgreSQL"], "PostgreSQL's is 'cte'"),
        (["--scale", "5k"], "expected whole numbers"),
        (["--compare-baseline", "gone.json"], "gone.json does not exist"),
        (["--compare-baseline", RESULT], "compared with itself"),
    ],
)
def test_run_refuses_a_mistake_before_any_job(project, flags, message):
    said = project.gatebench("run", *flags, expect=2)
    assert message in said
    assert "Building DAG" not in said
