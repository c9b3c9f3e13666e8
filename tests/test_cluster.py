"""What a cluster is asked for, and what the report makes of times from two hosts."""

import json
import re

import yaml
from gatebench.graph.generators import generate
from gatebench.report.graph_dataset import dataset_view

from gatebench.core.workflow import shipped_workflow
from gatebench.report.graph import build_view
from gatebench.report.markdown import render
from graph_support import Bench

RULES = {
    name: body
    for file in (shipped_workflow() / "rules").glob("*.smk")
    for name, body in re.findall(r"^rule (\w+):\n((?:    .*\n)+)", file.read_text(), re.MULTILINE)
}


def test_every_rule_declares_its_memory_and_run_time():
    assert "graph_measure" in RULES
    assert not [n for n, body in RULES.items() if "mem_mb=" not in body or "runtime=" not in body]


def test_all_jobs_of_a_dataset_are_one_exclusive_submission():
    profile = yaml.safe_load((shipped_workflow() / "profiles/slurm/config.yaml").read_text())
    groups = dict(entry.split("=") for entry in profile["groups"])
    assert groups.keys() <= RULES.keys()
    assert {groups.get(name) for name, body in RULES.items() if "{dataset}" in body} == {"graph"}
    assert "--exclusive" in profile["default-resources"]["slurm_extra"]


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
