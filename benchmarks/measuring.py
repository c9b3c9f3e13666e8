"""What the benchmarks share: their table, and scratch projects."""

import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from gatebench.cli.init import create_project
from gatebench.config import merge, read_yaml
from gatebench.core.machine import describe_machine

SNAKEMAKE = (sys.executable, "-m", "snakemake")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print("\n{cpu}, {cores} cores, {memory_gb} GB, {os}\n".format(**describe_machine()))


def new_project(folder: Path, **config: Any) -> Path:
    create_project(folder)
    configure(folder, **config)
    return folder


def configure(project: Path, **changes: Any) -> None:
    file = project / "config/config.yaml"
    file.write_text(yaml.safe_dump(merge(read_yaml(file), changes)))


def seconds_of(command: Sequence[str], folder: Path) -> float:
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - began
