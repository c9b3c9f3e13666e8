"""The databases that can hold a snapshot.

Each has a `Backend`, which loads with the administrator's rights, and a `Session`, which reads
with the snapshot's own account. `gatebench exec` needs only the session, so all imports are late.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.tables.access import Access
from gatebench.tables.backends.session import Session
from gatebench.tables.names import ROOT

if TYPE_CHECKING:
    from gatebench.config.tables import BackendChoice
    from gatebench.tables.backends.base import Backend


@contextmanager
def open_backend(choice: "BackendChoice", root: Path = ROOT) -> Iterator["Backend"]:
    """`choice` may be the whole `tables` section. Raises Unavailable.

    All snapshots under `root` share one managed server, which runs for the length of the block.
    Another process that opens it waits its turn. Do not nest two blocks on one `root`.
    """
    if choice.backend == "duckdb":
        from gatebench.tables.backends.duckdb import DuckDbBackend

        yield DuckDbBackend(choice, root)
    elif choice.backend == "postgres":
        from gatebench.tables.backends.postgres import PostgresBackend

        with PostgresBackend.open(choice, root) as postgres:
            yield postgres
    else:
        from gatebench.servers.iotdb import require_driver

        require_driver()
        from gatebench.tables.backends.iotdb import IotDbBackend

        with IotDbBackend.open(choice, root) as iotdb:
            yield iotdb


def open_session(access: Access) -> Session:
    if access.backend == "postgres":
        from gatebench.tables.backends.postgres_session import PostgresSession

        return PostgresSession(access)
    if access.backend == "iotdb":
        from gatebench.tables.backends.iotdb_session import IotDbSession

        return IotDbSession(access)
    from gatebench.tables.backends.duckdb_session import DuckDbSession

    return DuckDbSession(access)
