"""One way to reach a server, managed or external."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from gatebench.config.base import ServerChoice
from gatebench.core.contents import files_hash
from gatebench.core.fingerprint import digest
from gatebench.servers.base import Endpoint, ManagedServer, ServerKind, Unavailable


@dataclass(frozen=True)
class Presence:
    """A server that can be used. `identity` changes when it moves or is upgraded."""

    version: str
    identity: str


@dataclass(frozen=True)
class Server:
    endpoint: Endpoint
    managed: ManagedServer | None


def kind_module(name: str) -> str:
    """A plugin names its own kind of server by the module's dotted path."""
    return name if "." in name else f"gatebench.servers.{name}"


@cache
def server_kind(name: str) -> ServerKind:
    kind: ServerKind = import_module(kind_module(name)).KIND
    return kind


def probe(name: str, choice: ServerChoice, needs: tuple[str, ...] = ()) -> Presence:
    """Raises Unavailable. Nothing is sent anywhere unless the choice is `external`."""
    kind = server_kind(name)
    if choice.server == "managed":
        try:
            found = kind.find(choice.path, needs)
        except Unavailable as absent:
            if choice.path and not Path(choice.path).expanduser().exists():
                raise Unavailable(f"its `path`, {choice.path}, does not exist: {absent}") from None
            raise
        contents = files_hash(found.files)
        return Presence(found.version, digest(found.home, found.version, found.build, contents))
    endpoint = kind.external(choice.connection)
    version = kind.external_version(endpoint, needs)
    return Presence(version, digest(repr(endpoint), version))


@contextmanager
def open_server(
    name: str, choice: ServerChoice, folder: Path, needs: tuple[str, ...] = ()
) -> Iterator[Server]:
    """Yield a running server. A managed one keeps its data in `folder`, and stops afterwards."""
    kind = server_kind(name)
    if choice.server == "external":
        yield Server(kind.external(choice.connection), managed=None)
        return
    folder.mkdir(parents=True, exist_ok=True)
    managed = kind.managed(kind.find(choice.path, needs), folder.absolute(), choice.settings)
    try:
        managed.start()
        yield Server(managed.endpoint, managed)
    except BaseException:
        managed.stop(grace_s=2)
        raise
    managed.stop()
