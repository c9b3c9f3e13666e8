"""What the pipeline must know about an engine before importing it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import metadata

from gatebench.servers.base import Unavailable


@dataclass(frozen=True)
class EngineInfo:
    # The Engine subclass, as `module:Class`.
    adapter: str
    # The version of the library or driver. It raises Unavailable if that is not installed.
    library: Callable[[], str]
    # The kind of server it runs on, if any, and the extensions that server needs.
    server: str | None = None
    needs: tuple[str, ...] = ()
    # Another engine whose store has the same layout, so that one load can serve both.
    reuses: str | None = None


def package(name: str) -> Callable[[], str]:
    """For `library`: the version of an installed Python package."""
    return lambda: _installed(name)


@cache
def _installed(name: str) -> str:
    try:
        return f"{name} {metadata.version(name)}"
    except metadata.PackageNotFoundError:
        raise Unavailable(f"the Python package {name} is missing: `pip install {name}`") from None
