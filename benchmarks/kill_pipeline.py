"""`kill -9` the pipeline at seeded moments, and check what the same command then makes of it.

Before each kill the seed changes, so that every result of the run before is stale. The kill goes,
in turn, to Snakemake alone, to its process group, and to every process below it but the server.
"""

import argparse
import os
import random
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from measuring import SNAKEMAKE, configure, new_project, print_table, seconds_of

from gatebench.agent.result import Result
from gatebench.core.files import read_json
from gatebench.graph.dataset.generators import generate
from gatebench.graph.results import GraphResult
from gatebench.measure.outcomes import Measured

COMMAND = [*SNAKEMAKE, "--cores", "4", "reports/full.md"]
NODES, DEGREE = 2000, 4
CONFIG = {
    "suites": ["graph", "commands", "agent"],
    "graph": {
        "datasets": [{"name": "g", "nodes": NODES, "degree": DEGREE, "hops": [2]}],
        "systems": ["cte"],
    },
    "commands": {"modes": ["connection"]},
    "agent": {"tasks": ["K01", "K02"], "repeats": 1},
}
TRIALS = 4
VICTIMS = ("Snakemake", "its process group", "all but the server")


def kill_after(project: Path, delay_s: float, victims: str) -> list[psutil.Process] | None:
    """Returns the processes that ran at that moment, or None if the pipeline had ended."""
    quiet = subprocess.DEVNULL
    pipeline = psutil.Popen(COMMAND, cwd=project, stdout=quiet, stderr=quiet, process_group=0)
    with suppress(psutil.TimeoutExpired):
        pipeline.wait(delay_s)
        return None
    below: list[psutil.Process] = pipeline.children(recursive=True)
    (os.kill if victims == "Snakemake" else os.killpg)(pipeline.pid, signal.SIGKILL)
    for process in below if victims == "all but the server" else ():
        with suppress(psutil.NoSuchProcess):
            if process.name() != "postgres":
                process.kill()
    pipeline.wait()
    return below


def kept_records(project: Path) -> dict[Path, bytes]:
    folders = ("bench", "commands/runs", "agent/rounds")
    files = [file for folder in folders for file in project.glob(f"results/{folder}/**/*")]
    return {f: f.read_bytes() for f in files if f.is_file() and not f.name.startswith(".")}


def problems_after_recovery(
    project: Path, seed: int, kept: dict[Path, bytes], survivors: list[psutil.Process]
) -> list[str]:
    result = GraphResult.read(project / "results/graph/g-2000/result.json")
    report, now = (project / "reports/full.md").read_text(), kept_records(project)
    assert result.dataset is not None
    trials = Result.model_validate_json((project / "results/agent/result.json").read_bytes())
    fixture_hash = generate("random", NODES, DEGREE, seed).content_hash()
    checks = {
        # A round's trials.jsonl grows when the round is resumed.
        "a kept record changed": all(now.get(f, b"").startswith(was) for f, was in kept.items()),
        "the graph result is stale": result.dataset.fixture_hash == fixture_hash,
        "a cell has no time": [type(cell) for *_, cell in result.cells()] == [Measured] * 2,
        "the report is stale": f"seed {seed}" in report and str(result.kept_as) in report,
        "the commands are stale": read_json(project / "results/commands/metadata.json")["seed"]
        == seed,
        "the trials are stale": {each.run.seed for each in trials.rounds} == {seed},
        "a trial has no success": sum(a.status == "success" for a in trials.attempts) == TRIALS,
        "a process is left": not any(map(is_alive, survivors)),
    }
    return [problem for problem, holds in checks.items() if not holds]


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    kills, rng, seed = parser.parse_args().kills, random.Random(7), 100
    rows: list[tuple[str, str, str]] = []
    with tempfile.TemporaryDirectory() as folder:
        project = new_project(Path(folder), **CONFIG)
        whole_s = seconds_of(COMMAND, project)
        while len(rows) < kills:
            configure(project, seed=(seed := seed + 1))
            # One moment from each equal part of the run, so that every stage is hit.
            delay_s = whole_s * (len(rows) + rng.random()) / kills
            victims, before = VICTIMS[len(rows) % len(VICTIMS)], kept_records(project)
            began = time.monotonic()
            if (survivors := kill_after(project, delay_s, victims)) is None:
                whole_s = time.monotonic() - began
                continue
            kept = kept_records(project) | before
            seconds_of(COMMAND, project)
            problems = problems_after_recovery(project, seed, kept, survivors)
            rows.append((f"{delay_s:.1f} s", victims, "; ".join(problems) or "recovered"))
    print_table(("killed after", "who", "outcome"), rows)
    raise SystemExit(any(outcome != "recovered" for *_, outcome in rows))


if __name__ == "__main__":
    main()
