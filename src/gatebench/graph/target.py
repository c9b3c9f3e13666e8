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
