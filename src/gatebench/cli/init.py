"""`gatebench init DIR`"""

import argparse
import shlex
import shutil
from itertools import count
from pathlib import Path

from gatebench.core.errors import GatebenchError
from gatebench.core.files import write_text
from gatebench.core.workflow import copy_shipped, shipped_files, shipped_workflow

_USERS_OWN = ("config", "data", "envs", "profiles")
_OPENING = """\
# The rules come with the installed gatebench, so upgrading the package upgrades this project.
from gatebench.core.workflow import installed_rules


include: installed_rules()
"""
_CLONE_S_OPENING = 'include: "rules/pipeline.smk"\n'
_IGNORED = "/.snakemake/\n/logs/\n/reports/\n/results/\n"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--upgrade",
        action="store_true",
        help="replace the Snakefile with one that includes the installed rules; keep the rest",
    )


def run(arguments: argparse.Namespace) -> int:
    create_project(arguments.folder, upgrade=arguments.upgrade)
    folder = shlex.quote(str(arguments.folder))
    if arguments.upgrade and (arguments.folder / "rules/common.smk").exists():
        print("Its rules/ and scripts/ are no longer used. Delete what you did not write there.")
    print(f"The manual is in {shipped_workflow() / 'docs'}")
    print(f"Ready. Next: cd {folder} && snakemake{' reports/queries.md' * (not arguments.upgrade)}")
    return 0


def create_project(folder: Path, *, upgrade: bool = False) -> None:
    source = shipped_workflow()
    if folder.exists() and not folder.is_dir():
        raise GatebenchError(f"{folder} is a file; name a folder")
    if folder.resolve() == source:
        raise GatebenchError(f"{folder} is gatebench's own clone, and a project already")
    snakefile = folder / "Snakefile"
    thin = (source / "Snakefile").read_text(encoding="utf-8").replace(_CLONE_S_OPENING, _OPENING)
    if snakefile.exists() and not upgrade:
        raise GatebenchError(
            f"{snakefile} exists. Name a new folder, or add --upgrade to replace it and keep "
            "your config and results."
        )
    if snakefile.exists() and snakefile.read_bytes() != thin.encode():
        # It may hold rules of the user's own.
        backups = (folder / f"Snakefile.before-upgrade{'~' * n}" for n in count())
        shutil.copy2(snakefile, next(file for file in backups if not file.exists()))
    write_text(snakefile, thin)
    copy_shipped([f for f in shipped_files(*_USERS_OWN) if not (folder / f).exists()], folder)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(_IGNORED)
