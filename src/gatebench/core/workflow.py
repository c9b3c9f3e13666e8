"""Where the Snakefile and its companions ship, and the Python that runs their jobs."""

import os
import shlex
import sys
from pathlib import Path

from gatebench.core.fingerprint import PACKAGE


def shipped_workflow() -> Path:
    """Inside the package in a wheel; the repository's root in a clone."""
    packaged = PACKAGE / "workflow"
    return packaged if packaged.is_dir() else PACKAGE.parents[1]


def workflow_file(relative: str) -> Path:
    """The project's own copy if the current folder has one, else the shipped one."""
    own = Path(relative)
    return own if own.exists() else shipped_workflow() / relative


def make_python_safe_for_the_shell() -> None:
    """Snakemake puts `sys.executable` into its shell commands unquoted, so a space breaks them."""
    if shlex.quote(sys.executable) != sys.executable:
        folder, sys.executable = os.path.split(sys.executable)
        os.environ["PATH"] = os.pathsep.join([folder, *os.get_exec_path()])
