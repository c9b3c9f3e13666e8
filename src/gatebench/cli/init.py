"""`gatebench init DIR`"""

import argparse
import shlex
import shutil
from pathlib import Path

from gatebench.core.errors import GatebenchError
from gatebench.core.workflow import shipped_workflow

_PIPELINE = ("Snakefile", "rules", "scripts")
_USERS_OWN = ("config", "envs", "profiles")
_IGNORED = "/.snakemake/\n/logs/\n/reports/\n/results/\n"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--upgrade",
        action="store_true",
        help="replace the Snakefile, rules and scripts with this version's; keep everything else",
    )


def run(arguments: argparse.Namespace) -> int:
    create_project(arguments.folder, upgrade=arguments.upgrade)
    folder = shlex.quote(str(arguments.folder))
    print(f"The manual is in {shipped_workflow() / 'docs'}")
    print(f"Ready. Next: cd {folder} && snakemake --cores 4 reports/full.md")
    return 0


def create_project(folder: Path, *, upgrade: bool = False) -> None:
    source = shipped_workflow()
    if folder.exists() and not folder.is_dir():
        raise GatebenchError(f"{folder} is a file; name a folder")
    if folder.resolve() == source:
        raise GatebenchError(f"{folder} is gatebench's own clone, and a project already")
    pipeline = _files(source, _PIPELINE)
    if not upgrade and (taken := [file for file in pipeline if (folder / file).exists()]):
        raise GatebenchError(
            f"{folder / taken[0]} exists. Name a new folder, or add --upgrade to replace the "
            "pipeline's files and keep your config and results."
        )
    missing = [file for file in _files(source, _USERS_OWN) if not (folder / file).exists()]
    for file in pipeline + missing:
        target, content = folder / file, (source / file).read_bytes()
        # An untouched script keeps its time stamp, or Snakemake would rerun its rule.
        if not target.exists() or target.read_bytes() != content:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / file, target)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(_IGNORED)


def _files(source: Path, parts: tuple[str, ...]) -> list[Path]:
    paths = (path for part in parts for path in (source / part, *(source / part).rglob("*")))
    return [p.relative_to(source) for p in paths if p.is_file() and p.suffix != ".pyc"]
