"""The arms on a live backend, as the core's gate and pairing see them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from gatebench.config.tables import ArmConfig, Mode, Scenario
from gatebench.core.errors import one_line
from gatebench.core.worker import Worker, WorkerDied, WorkerTimeout
from gatebench.measure.cases import Case
from gatebench.measure.contestant import Timed
from gatebench.measure.outcomes import Crashed, Errored, Failed, Timeout
from gatebench.measure.receipts import Statements
from gatebench.tables.access import Access
from gatebench.tables.backends import open_backend, open_session
from gatebench.tables.backends.base import Backend, SettingsInForce
from gatebench.tables.backends.dialect import DIALECTS
from gatebench.tables.backends.proofs import read_table
from gatebench.tables.commands.cases import Scenarios
from gatebench.tables.commands.open_arms import OpenArms
from gatebench.tables.commands.plan import Order
from gatebench.tables.commands.scenarios import Command
from gatebench.tables.failures import CommandError
from gatebench.tables.interfaces.arm import Reply
from gatebench.tables.interfaces.parsing import Output
from gatebench.tables.names import snapshot_folder
from gatebench.tables.snapshot import read_snapshot

# How long past its limit an engine may take to stop, before its process is killed.
_GRACE_S = 5.0
_CONNECT_S = 60.0


class LiveBackend:
    """Get one from `open_live_backend`."""

    def __init__(self, order: Order, backend: Backend, worker: Worker[OpenArms]) -> None:
        self.limits = order.commands
        self.worker = worker
        self._backend = backend
        self._access = backend.attach(order.snapshot)
        snapshot = read_snapshot(snapshot_folder(order.snapshot, order.root))
        self.scenarios = Scenarios(snapshot, order.seed, DIALECTS[order.choice.backend])
        self.script = self.scenarios.script
        # The first sign that the database went away.
        self.outage: str | None = None

    @contextmanager
    def lanes(
        self, arms: Sequence[ArmConfig], mode: Mode, scenario: Scenario
    ) -> Iterator[list["Lane"]]:
        """Each arm writes into an empty table of its own, so that none sees another's rows."""
        with ExitStack() as stack:
            lanes = []
            for arm in arms:
                access = self._access
                if scenario == "write":
                    table = self.script.write_table()
                    access = stack.enter_context(self._backend.writable(table, access.database))
                    stack.callback(self.release, access.location)
                lanes.append(Lane(self, arm, mode, scenario, access))
            yield lanes

    def read_settings(self) -> SettingsInForce:
        """Asked again, since someone may have tuned an external server after the load."""
        return self._backend.read_settings(self._access)

    def release(self, location: str | None = None) -> None:
        with suppress(WorkerTimeout, WorkerDied):
            self.worker.call(_CONNECT_S, OpenArms.release, location)

    def lost(self, said: str) -> Failed:
        self.outage = self.outage or one_line(said)
        return Failed(Crashed(crashed=one_line(said)))


class Lane:
    """A contestant: one arm, in one mode, at one scenario."""

    def __init__(
        self, live: LiveBackend, arm: ArmConfig, mode: Mode, scenario: Scenario, access: Access
    ) -> None:
        self._live = live
        self.arm, self.mode, self.scenario, self.access = arm, mode, scenario, access
        self.name = f"{arm.name} ({mode})"
        self.query_timeout_s = live.limits.timeout_s
        # Of the latest call. None if the command gave none.
        self.reply: Reply | None = None

    def statements(self, case: Case) -> Statements:
        text = self._command(0, "{location}").text
        return Statements(gated=text, timed=text)

    def ask(self, text: str, argument: int) -> Timed:
        call = self.time_once(text, argument)
        return Timed(call.nanoseconds, [self.read_back()]) if self.scenario == "write" else call

    def time_once(self, text: str, argument: int) -> Timed:
        """The text is filled in anew, since each write has its own values and database."""
        worker, limit_s, self.reply = self._live.worker, self.query_timeout_s, None
        key = (self.arm.name, self.mode, self.access.location)
        command = self._command(argument, self.access.location)
        max_bytes = int(self._live.limits.max_output_mb * 1e6)
        try:
            worker.call(_CONNECT_S, OpenArms.prepare, self.arm, self.mode, self.access)
            call = worker.call(
                limit_s + _GRACE_S, OpenArms.timed, key, *command, limit_s, max_bytes
            )
        except WorkerTimeout:
            raise Failed(Timeout(timeout_s=limit_s)) from None
        except WorkerDied as error:
            raise Failed(Crashed(crashed=str(error))) from None
        except CommandError as error:
            raise self._live.lost(str(error)) from None
        self.reply = call.replies[0]
        self._require_success(call.replies[0])
        return call

    def distrust(self) -> None:
        """Every reply is sent whole, so there is nothing to forget."""

    def read_back(self) -> Output:
        self._live.release(self.access.location)
        schema = self._live.script.write_table().schema
        try:
            with open_session(self.access) as session:
                stored = read_table(session, schema).data.sort_by(schema.time).to_pylist()
        except CommandError as error:
            raise self._live.lost(str(error)) from None
        return Output(schema.names, [list(row.values()) for row in stored])

    def _command(self, number: int, location: str) -> Command:
        command = self._live.script.command(self.arm, self.scenario, number, location)
        assert command is not None
        return command

    def _require_success(self, reply: Reply) -> None:
        if reply.error_kind == "timeout":
            raise Failed(Timeout(timeout_s=self.query_timeout_s))
        if reply.error_kind == "connection":
            raise self._live.lost(reply.stderr)
        if reply.error_kind is not None:
            said = one_line(reply.stderr or reply.stdout or "it printed nothing")
            raise Failed(Errored(error=f"exit code {reply.exit_code}: {said}"))
        if reply.truncated:
            most = self._live.limits.max_output_mb
            raise Failed(Errored(error=f"it printed over {most:g} MB (`commands.max_output_mb`)"))


@contextmanager
def open_live_backend(order: Order) -> Iterator[LiveBackend]:
    """Checks the snapshot's hash first. Raises Unavailable."""
    with open_backend(order.choice, order.root) as backend, Worker(OpenArms) as worker:
        live = LiveBackend(order, backend, worker)
        yield live
        live.release()
