"""A live system: its server, its worker process, and the way back to idle after a failure."""

import logging
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Concatenate, Literal, ParamSpec, TypeVar

from gatebench.core.fingerprint import digest
from gatebench.core.worker import Worker, WorkerDied, WorkerTimeout
from gatebench.graph.engines.base import Site
from gatebench.graph.host import Connected, Host
from gatebench.graph.outcomes import Crashed, Errored, Failed, Failure, NotAttempted, Timeout
from gatebench.graph.receipts import Integrity
from gatebench.graph.records import Fixture
from gatebench.graph.target import Target
from gatebench.servers.access import Server, open_server
from gatebench.servers.base import Endpoint, Unavailable

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)

# The engine's own timeout gets this long to work before its process is killed.
KILL_GRACE_S = 1.0
# For what is not a query and should be quick: connecting, asking for a version.
ERRAND_TIMEOUT_S = 60.0
# How long an external server gets to come back, or to stop running our query.
RECOVERY_S = 60.0


class Session:
    """Every method raises Failed for what went wrong, and leaves the engine idle."""

    def __init__(
        self, target: Target, server: Server, query_timeout_s: float, database: str | None = None
    ) -> None:
        self.target = target
        self.server = server
        self.query_timeout_s = query_timeout_s
        self.fixture = Fixture.read(target.fixture)
        # Why nothing more can be asked, once that is so.
        self.lost: str | None = None
        self._connection: Literal["query", "bulk"] | None = None
        self._needs_recovery = False
        store = target.store.absolute()
        # Projects that share an external server must not share databases.
        own_name = database or f"gatebench_{digest(platform.node(), store)}"
        self.site = Site(
            folder=store,
            database=own_name if target.system.server == "external" else "gatebench",
            endpoint=server.endpoint,
            settings=target.system.settings,
            nodes=self.fixture.nodes,
            edges=self.fixture.edges,
            shared=target.shared,
        )
        self._worker = Worker(Host, target.adapter, self.site)

    def load(self) -> tuple[float, Integrity]:
        """Fill a new store. Returns the seconds that took, and what reading it back showed."""
        self._connection = None
        self._call(self.target.load_timeout_s, Host.create)
        name = self.target.system.name
        logger.info("%s: loading %s edges", name, f"{self.fixture.edges:,}")
        seconds = self.bulk(Host.load, self.target.fixture)
        logger.info("%s: reading them back", name)
        return seconds, self.inspect()

    def is_loaded(self) -> bool:
        self._connection = None
        return self._call(ERRAND_TIMEOUT_S, Host.holds) == self.fixture.content_hash

    def ensure_loaded(self) -> Integrity:
        """Load again if the data is gone, or if another dataset has taken its place."""
        if self.is_loaded():
            return Integrity()
        logger.info("%s no longer holds this dataset; loading it again", self.target.system.name)
        return self.load()[1]

    def inspect(self) -> Integrity:
        return self.bulk(Host.inspect, self.fixture)

    def connect(self) -> Connected:
        """Open a fresh connection for queries."""
        limit_s = self.query_timeout_s
        patience_s = max(limit_s, ERRAND_TIMEOUT_S)
        connected = self._call(patience_s, Host.connect, limit_s, prepare=True)
        self._connection = "query"
        return connected

    def query(
        self,
        method: Callable[Concatenate[Host, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Call the host, with the query timeout on each statement."""
        if self._connection != "query":
            self.connect()
        return self._call(self.query_timeout_s, method, *args, **kwargs)

    def bulk(
        self,
        method: Callable[Concatenate[Host, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Call the host, with the load timeout."""
        limit_s = self.target.load_timeout_s
        if self._connection != "bulk":
            self._call(ERRAND_TIMEOUT_S, Host.connect, limit_s, prepare=False)
            self._connection = "bulk"
        return self._call(limit_s, method, *args, **kwargs)

    def close(self) -> None:
        """Close an embedded store cleanly. Leave no statement running on someone else's server."""
        with suppress(Failed):
            if self._connection is not None:
                self._call(ERRAND_TIMEOUT_S, Host.disconnect)
            elif self.server.managed is None:
                self._recover()
            elif self._needs_recovery:
                self.server.managed.stop(grace_s=2)

    def kill(self) -> None:
        self._worker.kill()

    def _call(
        self,
        timeout_s: float,
        method: Callable[Concatenate[Host, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        self._recover()
        reply = self._attempt(timeout_s, method, *args, **kwargs)
        if not isinstance(reply, Failure):
            return reply
        logger.debug("%s: %s gave %r", self.target.system.name, method.__name__, reply)
        self._connection = None
        self._worker.kill()
        self._needs_recovery = not isinstance(reply, Errored)
        raise Failed(reply)

    def _attempt(
        self,
        timeout_s: float,
        method: Callable[Concatenate[Host, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result | Failure:
        try:
            return self._worker.call(
                timeout_s + KILL_GRACE_S, Host.attempt, timeout_s, method, *args, **kwargs
            )
        except WorkerTimeout:
            return Timeout(timeout_s=timeout_s)
        except WorkerDied as death:
            return Crashed(crashed=str(death))

    def _recover(self) -> None:
        """Engines outlive their own timeouts, and a query left running would slow the next."""
        if self._needs_recovery and self.target.server is not None:
            self._needs_recovery = False
            try:
                if self.server.managed is None:
                    self._wait_until_idle()
                else:
                    self.server.managed.restart()
            except Unavailable as reason:
                self.lost = f"the server did not recover from an earlier failure: {reason}"
        if self.lost is not None:
            raise Failed(NotAttempted(not_attempted=self.lost))

    def _wait_until_idle(self) -> None:
        deadline = time.monotonic() + RECOVERY_S
        while (left_s := deadline - time.monotonic()) > 0:
            if self._attempt(left_s, Host.is_idle) is True:
                return
            time.sleep(0.2)
        raise Unavailable(f"it was still busy or unreachable after {RECOVERY_S:g} s")


@contextmanager
def open_session(
    target: Target, query_timeout_s: float, database: str | None = None
) -> Iterator[Session]:
    """Raises Failed if the server does not start. `database` names ours on an external one."""
    with ExitStack() as stack:
        server = Server(Endpoint(), managed=None)
        if target.server is not None:
            opening = open_server(target.server, target.system, target.store, target.needs)
            try:
                server = stack.enter_context(opening)
            except Unavailable as reason:
                raise Failed(Errored(error=str(reason))) from None
        session = Session(target, server, query_timeout_s, database)
        stack.callback(session.kill)
        try:
            yield session
        except Failed:
            session.close()
            raise
        session.close()
