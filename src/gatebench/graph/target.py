"""One system on one dataset: all that a load, gate or measure job needs to reach it."""

from pathlib import Path

from gatebench.config.graph import System
from gatebench.graph.records import Record


class Target(Record):
    system: System
    adapter: str
    server: str | None = None
    needs: tuple[str, ...] = ()
    # The fixture's record, and the folder of the store, which may be another system's.
    fixture: Path
    store: Path
    load_timeout_s: float = 3600
    # Whether other processes have the store open too.
    shared: bool = False


def retry_marker(receipt: Path) -> Path:
    """A file that grows each time the stage fails for a reason that may pass, such as a server
    that is down. Its size is a parameter of the rule, so the next run tries again."""
    return receipt.with_suffix(".failures")
