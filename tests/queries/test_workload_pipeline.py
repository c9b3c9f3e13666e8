"""The queries suite in the real pipeline: what a change reruns, and what the core gives it."""

import json
import shutil

import pandas as pd
import pytest

from gatebench.report.page.live import Live
from queries.workbench import BRIEF, KNOWS, write_workload
from support import Project, jobs_in, require_server

QUERIES = {
    "friends": {
        "sql": "SELECT b FROM KNOWS WHERE a = $person",
        "parameters": [{"person": 1}, {"person": 2}],
    },
    "people": {"sql": "SELECT count(*) FROM Person"},
}
REPORT = "reports/queries.md"
RESULT = "results/queries/w/result.json"


def project_with(folder, queries=QUERIES, **config):
    workloads = [{"name": "w", "file": "mine/workload.yaml"}]
    config = BRIEF | {"workloads": workloads, "systems": ["duckdb", "sqlite"]} | config
    project = Project(folder, suites=["queries"], queries=config)
    write_workload(project / "mine", queries)
    return project


def cells_of(project):
    systems = json.loads((project / RESULT).read_text())["systems"]
    return {
        (name, query): cell for name in systems for query, cell in systems[name]["queries"].items()
    }


def samples_of(project, query):
    samples = pd.read_parquet(project / json.loads((project / RESULT).read_text())["samples"])
    return samples[samples["query"] == query].reset_index(drop=True)


@pytest.mark.slow
def test_the_edit_loop_times_nothing_reloads_nothing_and_keeps_other_samples(tmp_path):
    project = project_with(tmp_path / "my projéct")
    output = project.run("gate")
    assert "Gate passed: 4 right answers" in output
    assert not [job for job in jobs_in(output) if "measure" in job]
    assert not [job for job in jobs_in(project.run(REPORT)) if "gate" in job or "load" in job]
    before, samples = cells_of(project), samples_of(project, "friends")

    edited = QUERIES | {"people": {"sql": "SELECT count(city) FROM Person"}}
    write_workload(project / "mine", edited)
    workload = project / "mine/workload.yaml"
    workload.write_text(f"# A new first line.\n{workload.read_text()}")
    assert not [job for job in jobs_in(project.run(REPORT)) if "load" in job or "fixture" in job]
    after = cells_of(project)
    assert {cell for cell in after if after[cell] == before[cell]} == {
        ("duckdb", "friends"),
        ("sqlite", "friends"),
    }
    assert len(samples) > 0
    assert samples_of(project, "friends").equals(samples)
    assert not jobs_in(project.run(REPORT))

    # The earlier count of `people` was right for what it asked, and says nothing about this one.
    [served] = json.loads(Live(project / "results/bench", {}).document())["workloads"]
    assert (served["correctness"]["people"]["agree"], len(served["files"])) == (True, 2)
    assert b"Your queries" in Live(project / "results/bench", {}).page()

    project.run(REPORT, "--forcerun", "queries_measure")
    assert not [cell for cell, outcome in cells_of(project).items() if outcome == after[cell]]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("knows.csv", KNOWS + "1,77,,\n", "knows.csv, line 7"),
        ("asked.csv", "who\n1\n", "asked.csv lacks `person`"),
        ("workload.yaml", "queries:\n  - name: q\n    sqll: SELECT 1\n", "workload.yaml, line 3"),
    ],
    ids=["dangling", "parameter", "key"],
)
def test_a_mistake_in_a_file_is_refused_before_anything_is_loaded(tmp_path, file, text, message):
    project = project_with(
        tmp_path, {"q": QUERIES["friends"] | {"parameters": {"file": "asked.csv"}}}
    )
    (project / "mine/asked.csv").write_text("person\n1\n")
    (project / "mine" / file).write_text(text)
    output = project.run(REPORT, expect=1)
    assert message in output
    assert not [job for job in jobs_in(output) if "load" in job]


@pytest.mark.slow
def test_duels_load_recovery_baselines_and_the_page_come_from_the_core(tmp_path):
    require_server("postgres")
    slow = "SELECT count(*) FROM Person, pg_sleep(0.02)"
    project = project_with(
        tmp_path,
        systems=["postgres", {"name": "new", "engine": "postgres"}],
        duels=[{"baseline": "postgres", "candidate": "new", "blocks": 4, "budget_s": 1}],
        clients=[2],
        clients_duration_s=0.2,
        faults=["kill"],
        blocks=4,
    )
    project.run()
    result = json.loads((project / RESULT).read_text())
    system = result["systems"]["new"]
    assert [step["outcome"]["requests"] > 0 for step in system["concurrent"]] == [True, True]
    assert system["recovery"]["outcome"]["hash_survived"] is True
    assert "queries/cell/w/new/people" in (project / "reports/index.html").read_text()
    assert "`queries.baseline`" in project.gatebench("baseline", RESULT)
    shutil.copy(project / RESULT, project / "before.json")

    write_workload(
        project / "mine", QUERIES | {"people": QUERIES["people"] | {"overrides": {"new": slow}}}
    )
    project.configure(
        queries={"baseline": "results/bench/baseline.json", "faults": [], "clients": []}
    )
    output = project.run("regression", expect=1)
    assert "w: duel of new against postgres, people:" in output
    assert "w: new people:" in output
    assert "the text of new people is not the baseline's" in output
    assert "new people:" in project.gatebench("compare", "before.json", RESULT, expect=1)
