"""Where the Snakefile and its companions ship."""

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
