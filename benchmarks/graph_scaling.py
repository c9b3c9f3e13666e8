"""Time and memory of each stage at 50,000 and 500,000 nodes, and planning a large sweep.

Times include the engine's own work, so they bound gatebench's share from above.
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from measuring import SNAKEMAKE, new_project, print_table, seconds_of

_POLL_S = 0.05


@dataclass
class Usage:
    seconds: float = 0.0
    # Of the largest Python process: the job, or the worker that holds the driver.
    peak_mb: float = 0.0


def stage_usage(project: Path) -> dict[str, Usage]:
    """With one core, one job runs at a time."""
    usage: dict[str, Usage] = defaultdict(Usage)
    command = [*SNAKEMAKE, "--cores", "1", "--quiet", "all", "--", "reports/graph.md"]
    with psutil.Popen(command, cwd=project, stderr=subprocess.DEVNULL) as pipeline:
        last = time.monotonic()
        while pipeline.poll() is None:
            time.sleep(_POLL_S)
            stage, peak_mb = "Snakemake", 0.0
            with suppress(psutil.Error):
                for process in pipeline.children(recursive=True):
                    if process.name().startswith("python"):
                        script = re.search(r"\.(\w+)\.py$", " ".join(process.cmdline()))
                        stage = script[1] if script else stage
                        peak_mb = max(peak_mb, process.memory_info().rss / 1e6)
                peak_mb = peak_mb or pipeline.memory_info().rss / 1e6
                usage[stage].seconds += time.monotonic() - last
                usage[stage].peak_mb = max(usage[stage].peak_mb, peak_mb)
                last = time.monotonic()
    if pipeline.returncode:
        raise SystemExit(f"the pipeline failed: run it in {project} to see why")
    return usage


def growth(folder: Path, system: str, nodes: int) -> None:
    usages = []
    for size in (nodes, nodes * 10):
        graph = {"datasets": [{"name": "g", "nodes": size, "degree": 20}], "systems": [system]}
        usages.append(stage_usage(new_project(folder / f"{system}-{size}", graph=graph)))
    rows = [
        (
            stage,
            f"{small.seconds:.1f} → {large.seconds:.1f} ({large.seconds / small.seconds:.1f}×)",
            f"{small.peak_mb:.0f} → {large.peak_mb:.0f} ({large.peak_mb / small.peak_mb:.1f}×)",
        )
        for stage, small in usages[0].items()
        for large in [usages[1][stage]]
    ]
    print_table((f"stage, with {system}", "seconds (12× at most)", "MB (12× and 2,000)"), rows)


def planning(folder: Path) -> None:
    embedded = ["duckdb", "sqlite", "ladybug"]
    graph = {
        "datasets": [{"name": "g", "nodes": [10_000 * step for step in range(1, 11)]}],
        "systems": [*embedded, "cte", "cte_bfs", {"name": "tuned", "engine": "cte"}],
    }
    project = new_project(folder / "sweep", suites=["graph", "commands", "agent"], graph=graph)
    seconds = seconds_of([*SNAKEMAKE, "--dry-run", "reports/full.md"], project)
    row = ("planning 10 scales × 6 systems", f"{seconds:.1f} s", "under 10 s")
    print_table(("what", "measured", "target"), [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=50_000, help="the smaller size")
    parser.add_argument("--systems", nargs="+", default=["cte", "duckdb"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        planning(Path(folder))
        for system in arguments.systems:
            growth(Path(folder), system, arguments.nodes)


if __name__ == "__main__":
    main()
