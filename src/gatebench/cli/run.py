"""`gatebench run`: the usual harness flags, as a config for the same Snakemake workflow."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from gatebench.cli.options import add_configfile, chosen_config
from gatebench.config import DEFAULT_FILE, merge, parse_config
from gatebench.config.graph import Dataset, GraphConfig
from gatebench.core.files import read_json
from gatebench.core.workflow import workflow_file
from gatebench.graph.jobs import GraphJobs
from gatebench.graph.results import GraphResult
from gatebench.measure import paths
from gatebench.measure.history.archive import read_result
from gatebench.report.measured.dataset import dataset_view
from gatebench.report.terminal import summary_table

_REPORT = "reports/graph.md"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Lists are comma-separated. What no flag sets comes from config/config.yaml. Exits with 1 "
        "for a wrong answer or a regression, and with 2 if the run or the comparison failed."
    )
    add = parser.add_argument
    add("--scale", type=_listed(int), metavar="NODES", help="node counts")
    add("--degree", type=_listed(float), help="mean out-degrees")
    add("--shape", type=_listed(str), help="random, chain, grid, powerlaw")
    add("--hops", type=_listed(int), help="depths")
    add("--systems", type=_listed(str), help="engines, or systems that the config names")
    add("--workload", type=_listed(str), help="reach, classic")
    add("--runs", type=int, help="least samples per cell")
    add("--query-timeout", type=float, metavar="SECONDS", help="limit for one query")
    add(
        "--compare-baseline",
        nargs="?",
        const=[],
        type=_listed(str),
        metavar="FILE",
        help=f"check for regressions (default: `graph.baseline`, or {paths.BASELINE})",
    )
    add("--again", action="store_true", help="measure again, even if nothing has changed")
    add_configfile(parser)


def run(arguments: argparse.Namespace) -> int:
    base = chosen_config(arguments)
    changes = {"suites": ["graph"], "graph": graph_changes(arguments, base.graph)}
    config = parse_config(merge(base.model_dump(exclude_unset=True), changes))
    plan = GraphJobs(config.graph, config.seed)
    plan.check_runnable()
    plan.baselines()

    began = datetime.now(UTC).replace(microsecond=0)
    if _snakemake(changes, arguments):
        return 2
    for file in map(Path, plan.results.values()):
        result = read_result(file, GraphResult)
        print(summary_table(dataset_view(result, file)))
        print(f"Result: {file}, kept as {result.kept_as}")
        for name in result.ran:
            if (timed_at := result.timed_at(name)) < began:
                print(f"{name} is unchanged since {timed_at:%Y-%m-%d %H:%M} UTC; see --again.")
        print()
    verdict = read_json(Path(paths.VERDICT))
    print(f"Report: {_REPORT}", verdict["text"], sep="\n")
    if base.graph.baseline and arguments.compare_baseline is None:
        print("To check against `graph.baseline`, add --compare-baseline.")
    return int(verdict["exit_code"])


def graph_changes(arguments: argparse.Namespace, graph: GraphConfig) -> dict[str, Any]:
    flags = {
        "runs": arguments.runs,
        "workloads": arguments.workload,
        "query_timeout_s": arguments.query_timeout,
    }
    changes = {key: value for key, value in flags.items() if value is not None}
    changes["datasets"] = _datasets(arguments, graph.datasets)
    changes["baseline"] = []
    if arguments.compare_baseline is not None:
        changes["baseline"] = arguments.compare_baseline or graph.baseline or [paths.BASELINE]
    if names := arguments.systems:
        known = {system.name: system.model_dump(exclude_unset=True) for system in graph.systems}
        changes["systems"] = [known.get(name, name) for name in names]
        changes["reference"] = graph.reference if graph.reference in names else None
        duels = [duel for duel in graph.duels if duel.baseline in names and duel.candidate in names]
        changes["duels"] = [duel.model_dump(exclude_unset=True) for duel in duels]
    return changes


def _datasets(arguments: argparse.Namespace, listed: list[Dataset]) -> list[dict[str, Any]]:
    hops = {"hops": arguments.hops} if arguments.hops else {}
    if not (arguments.scale or arguments.degree or arguments.shape):
        return [dataset.model_dump(exclude_unset=True) | hops for dataset in listed]
    model = next((d for d in listed if d.file is None), Dataset(name="random", nodes=[5000]))
    degrees, datasets = arguments.degree or [model.degree], {}
    for shape, degree in product(arguments.shape or [model.shape], degrees):
        name = model.name if shape == model.shape else shape
        if len(degrees) > 1 and shape in ("random", "powerlaw"):
            name += f"-d{degree:g}"
        chosen = {"shape": shape, "degree": degree, "nodes": arguments.scale or model.nodes}
        datasets[name] = model.model_dump(exclude_unset=True) | {"name": name} | chosen | hops
    return list(datasets.values())


def _snakemake(changes: dict[str, Any], arguments: argparse.Namespace) -> int:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".yaml") as flags:
        yaml.safe_dump(changes, flags)
        flags.flush()
        files = [workflow_file(str(DEFAULT_FILE)), *arguments.configfile, flags.name]
        command = [sys.executable, "-m", "snakemake", _REPORT, paths.VERDICT, "--quiet", "rules"]
        command += [
            "--snakefile",
            str(workflow_file("Snakefile")),
            "--configfile",
            *map(str, files),
        ]
        if arguments.again:
            command += ["--forcerun", "graph_measure", "graph_duel"]
        # Progress goes to standard error, so that standard output is the summary alone.
        return subprocess.run(command, stdout=sys.stderr).returncode


def _listed(convert: type[int | float | str]) -> Callable[[str], list[object]]:
    def list_of(text: str) -> list[object]:
        try:
            values = [convert(part.strip()) for part in text.split(",") if part.strip()]
        except ValueError:
            values = []
        if not values:
            kind = {int: "whole numbers", float: "numbers"}.get(convert, "names")
            raise argparse.ArgumentTypeError(f"expected {kind}, separated by commas, not {text!r}")
        return list(dict.fromkeys(values))

    return list_of
