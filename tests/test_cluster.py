"""What a cluster is asked for, and what the report makes of times from two hosts."""

import json

import pytest
import yaml

from gatebench.core.workflow import shipped_workflow
from gatebench.graph.dataset.generators import generate
from gatebench.report.graph import build_view
from gatebench.report.markdown import render
from gatebench.report.measured.dataset import dataset_view
from graph_support import Bench
from support import Project

# Appended to a Snakefile. Many rules are made in a loop, so only Snakemake knows them all.
DESCRIBE_RULES = """
import atexit, json

@atexit.register  # The groups are set only after the Snakefile has been read.
def describe_rules():
    described = {
        each.name: {
            "resources": list(each.resources.keys()),
            "wildcards": list(each.wildcard_names),
            "group": each.group,
        }
        for each in workflow.rules
    }
    Path("rules.json").write_text(json.dumps(described))
"""
PROFILE = yaml.safe_load((shipped_workflow() / "profiles/slurm/config.yaml").read_text())


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("cluster"))
    with (project / "Snakefile").open("a") as snakefile:
        snakefile.write(DESCRIBE_RULES)
    project.run("--dry-run", "reports/commands.md", "--groups", *PROFILE["groups"])
    return json.loads((project / "rules.json").read_text())


def test_every_rule_declares_its_memory_and_run_time(rules):
    assert {"graph_measure", "queries_measure", "queries_prove"} <= rules.keys()
    silent = [n for n, rule in rules.items() if {"mem_mb", "runtime"} - set(rule["resources"])]
    assert silent == ["all"]  # It runs nothing.


def test_all_jobs_of_a_dataset_are_one_exclusive_submission(rules):
    assert {entry.partition("=")[0] for entry in PROFILE["groups"]} <= rules.keys()
    groups = {name: rule["group"] for name, rule in rules.items() if "dataset" in rule["wildcards"]}
    assert set(groups.values()) == {"graph", "queries"}
    assert groups == {n: "queries" if n.startswith("queries_") else "graph" for n in groups}
    assert "--exclusive" in PROFILE["default-resources"]["slurm_extra"]


def test_times_from_two_hosts_make_no_ratio_and_no_winner(tmp_path):
    bench = Bench(tmp_path, generate("random", 60, 3, 1), [5, 9], [1])
    for system in ("sqlite", "duckdb"):
        target = bench.target(system)
        bench.load(target)
        bench.gate(target)
        bench.measure(target)
    assert "reach1hop" in bench.result().speedup_vs["duckdb"]

    receipt = json.loads(bench.receipt(target, "measure").read_text())
    receipt["machine"]["host"] = "node2"
    bench.receipt(target, "measure").write_text(json.dumps(receipt))
    result = bench.result()
    assert result.speedup_vs["duckdb"] == {}
    assert not dataset_view(result, tmp_path / "result.json").rankings
    report = render("report.md.j2", views={"graph": build_view([tmp_path / "result.json"])})
    assert "timed on different hosts" in report
