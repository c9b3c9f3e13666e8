"""The fixture and snapshot rules."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from gatebench.tables.basic import permute
from gatebench.tables.names import BASIC_SNAPSHOTS
from gatebench.tables.snapshot import read_snapshot, write_snapshot


def make_fixture(builder: str, arguments: Mapping[str, Any], folder: Path) -> None:
    write_snapshot(resolve_name(builder)(**arguments), folder)


def make_snapshot(name: str, fixture: Path, folder: Path) -> None:
    if name in BASIC_SNAPSHOTS:
        write_snapshot(permute(read_snapshot(fixture), name), folder)
    else:
        shutil.copytree(fixture, folder, ignore=shutil.ignore_patterns(".*"))
