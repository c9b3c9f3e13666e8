"""The contract between gatebench and an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from gatebench.config.base import Settings
from gatebench.core.errors import GatebenchError
from gatebench.core.files import size_on_disk, write_text
from gatebench.graph.model import Graph
from gatebench.graph.queries import Query
from gatebench.servers.base import Endpoint

Call = Callable[[], Sequence[Sequence[Any]]]

# Past this, a query with a branch for each depth is planned for longer than it runs, and neither
# AGE nor TypeDB heeds a timeout while planning.
_DEEPEST_SPELT_OUT = 10


def each_depth(hops: int, instead: str) -> range:
    """For a query that spells out every depth. `instead` is the engine that can go deeper."""
    if hops > _DEEPEST_SPELT_OUT:
        raise GatebenchError(
            f"this form spells out at most {_DEEPEST_SPELT_OUT} hops; see {instead}"
        )
    return range(1, hops + 1)


@dataclass(frozen=True)
class Site:
    """Where an engine works."""

    # For an embedded engine's files. A managed server keeps its data here too.
    folder: Path
    # A plain identifier for the database, where the server has several.
    database: str
    endpoint: Endpoint
    # A managed server was started with these. Elsewhere, the engine applies them.
    settings: Settings
    nodes: int
    edges: int
    # Other processes have the store open too, so an embedded engine opens it read-only.
    shared: bool = False


@dataclass(frozen=True)
class Wording:
    """A query in the engine's language. `{start}`, if present, is replaced by the start's id."""

    # Returns one column of node ids. The gate compares them with the oracle's.
    ids: str
    # Returns their number. This is what is timed, so that every engine sends back one row.
    count: str
    # Returns the number of ids when the engine is told to stop at PROBE_ROWS.
    probe: str | None = None


class Engine(ABC):
    """An adapter. It runs in a process of its own, which is killed if a call overruns.

    Loading is `create`, `connect`, `load`, `read_back`, `mark`. Querying is `holds`, then any
    number of times `connect`, `prepare`, calls, `close`.
    """

    # What the driver raises. These become results; any other exception is a bug and fails the job.
    errors: ClassVar[tuple[type[Exception], ...]]
    language: ClassVar[str] = "sql"
    # The cheapest statement that returns one row holding 1, and a remark if it is not a constant.
    floor: ClassVar[str] = "SELECT 1"
    floor_note: ClassVar[str | None] = None
    # For the report: how data is loaded and indexed, and what `pages` counts.
    loading: ClassVar[str]
    pages_unit: ClassVar[str | None] = None
    # Least warm-up calls of a query on each connection, and on the first, if the budget allows.
    warmup_calls: ClassVar[int] = 0
    first_warmup_calls: ClassVar[int] = 0
    # Stretches the first warm-up's time budget, for an engine that compiles itself as it runs.
    first_warmup_factor: ClassVar[int] = 1

    def __init__(self, site: Site) -> None:
        self.site = site

    @abstractmethod
    def create(self) -> None:
        """Leave an empty store. Raise GatebenchError rather than delete someone else's data."""

    @abstractmethod
    def connect(self, timeout_s: float) -> None:
        """Open a connection, on which the engine itself cancels a statement after `timeout_s`."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def load(self, graph: Graph) -> None:
        """Load and index by the bulk path. This is what the load rate measures."""

    @abstractmethod
    def read_back(self) -> Graph:
        """Every node and edge, from the engine, in any order."""

    @abstractmethod
    def wording(self, query: Query) -> Wording: ...

    @abstractmethod
    def bind(self, text: str, start: int) -> Call:
        """A call that runs `text` and returns all its rows. Only that call is on the clock."""

    @abstractmethod
    def counting(self, ids: str) -> str:
        """A statement that counts the rows of `ids`, which may be a user's own query."""

    def prepare(self) -> str | None:
        """Do and name any work that each connection needs before queries. It is timed apart."""
        return None

    def mark(self, content_hash: str) -> None:
        """Record in the store what it holds. An external server's must travel with the data."""
        write_text(self.site.folder / "holds", content_hash)

    def holds(self) -> str | None:
        """What `mark` recorded, if the data is still there. No connection is open."""
        marker = self.site.folder / "holds"
        return marker.read_text() if marker.exists() else None

    def is_crash(self, error: Exception) -> bool:
        """Whether the error means that the server or the connection died."""
        return False

    def cancel_running(self) -> bool:
        """With no connection open, end our statements on an external server. True if none ran."""
        return True

    def pages(self, text: str, start: int) -> int | None:
        """Logical reads of one execution, in `pages_unit`."""
        return None

    def store_bytes(self) -> int | None:
        return size_on_disk(self.site.folder)

    def settings(self) -> Settings:
        """The tuning in force, to be disclosed beside the result."""
        return self.site.settings

    def violations(self) -> list[str]:
        """What the engine's own integrity check finds, one entry a violation."""
        return []
