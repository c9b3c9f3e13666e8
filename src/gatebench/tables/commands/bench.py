"""Run one command, and judge its output once the clock has stopped. Gate and timing share this."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from gatebench.config.tables import ArmConfig, Mode, Scenario
from gatebench.core.errors import one_line
from gatebench.core.worker import Worker, WorkerDied, WorkerTimeout
from gatebench.tables.access import Access
from gatebench.tables.backends import open_backend, open_session
from gatebench.tables.backends.base import Backend
from gatebench.tables.backends.dialect import DIALECTS
from gatebench.tables.backends.proofs import read_table
from gatebench.tables.commands.host import Host
from gatebench.tables.commands.oracle import Answer, difference, right_answer
from gatebench.tables.commands.plan import Order
from gatebench.tables.commands.records import Failure
from gatebench.tables.commands.scenarios import Script
from gatebench.tables.failures import CommandError
from gatebench.tables.interfaces.arm import Reply
from gatebench.tables.interfaces.parsing import Output, read_output
from gatebench.tables.names import snapshot_folder
from gatebench.tables.snapshot import read_snapshot

# How long past its limit an engine may take to stop, before its process is killed.
_GRACE_S = 5.0
_CONNECT_S = 60.0


@dataclass(frozen=True)
class Lane:
    """One arm, in one mode, at one scenario."""

    arm: ArmConfig
    mode: Mode
    scenario: Scenario
    access: Access


@dataclass(frozen=True)
class Attempt:
    # None if the command gave no reply at all.
    reply: Reply | None
    failure: Failure | None


class Bench:
    """Get one from `open_bench`."""

    def __init__(self, order: Order, backend: Backend, worker: Worker[Host]) -> None:
        self._order = order
        self._backend = backend
        self._worker = worker
        self._access = backend.attach(order.snapshot)
        self._snapshot = read_snapshot(snapshot_folder(order.snapshot, order.root))
        self._dialect = DIALECTS[order.choice.backend]
        self._answer: tuple[Scenario, Answer] | None = None
        self._proven: dict[tuple[str, Scenario], int] = {}
        self.script = Script(self._snapshot, order.seed, self._dialect)
        # The first sign that the database went away.
        self.outage: str | None = None

    @contextmanager
    def lanes(self, arms: list[ArmConfig], mode: Mode, scenario: Scenario) -> Iterator[list[Lane]]:
        """Each arm writes into an empty table of its own, so that none sees another's rows."""
        with ExitStack() as stack:
            lanes = []
            for arm in arms:
                access = self._access
                if scenario == "write":
                    table = self.script.write_table()
                    access = stack.enter_context(self._backend.writable(table, access.database))
                    stack.callback(self.release, access.location)
                lanes.append(Lane(arm, mode, scenario, access))
            yield lanes

    def attempt(self, lane: Lane, number: int = 0) -> Attempt:
        command = self.script.command(lane.arm, lane.scenario, number, lane.access.location)
        assert command is not None
        limits = self._order.commands
        key = (lane.arm.name, lane.mode, lane.access.location)
        max_bytes = int(limits.max_output_mb * 1e6)
        try:
            self._worker.call(_CONNECT_S, Host.prepare, lane.arm, lane.mode, lane.access)
            reply = self._worker.call(
                limits.timeout_s + _GRACE_S, Host.run, key, *command, limits.timeout_s, max_bytes
            )
        except WorkerTimeout:
            return Attempt(None, self._late())
        except WorkerDied as error:
            return Attempt(None, Failure(status="crashed", reason=str(error)))
        except CommandError as error:
            return Attempt(None, self._lost(str(error)))
        return Attempt(reply, self._judge(lane, reply))

    def check_writes(self, lane: Lane, count: int) -> Failure | None:
        """The lane's table must hold the rows of its `count` writes, and no other."""
        self.release(lane.access.location)
        schema = self.script.write_table().schema
        try:
            with open_session(lane.access) as session:
                stored = read_table(session, schema).data.sort_by(schema.time).to_pylist()
        except CommandError as error:
            return self._lost(str(error))
        found = Output(schema.names, [list(row.values()) for row in stored])
        right = Answer(schema.names, [self.script.written_row(n) for n in range(count)])
        problem = difference("write", found, right)
        return Failure(status="void", reason=f"read back, {problem}") if problem else None

    def release(self, location: str | None = None) -> None:
        with suppress(WorkerTimeout, WorkerDied):
            self._worker.call(_CONNECT_S, Host.release, location)

    def _judge(self, lane: Lane, reply: Reply) -> Failure | None:
        limits = self._order.commands
        if reply.error_kind == "timeout" or reply.wall_ms > limits.timeout_s * 1000:
            return self._late()
        if reply.error_kind == "connection":
            return self._lost(reply.stderr)
        if reply.error_kind is not None:
            said = one_line(reply.stderr or reply.stdout or "it printed nothing")
            return Failure(status="error", reason=f"exit code {reply.exit_code}: {said}")
        if reply.truncated:
            reason = f"it printed over {limits.max_output_mb:g} MB (`commands.max_output_mb`)"
            return Failure(status="error", reason=reason)
        if lane.scenario in ("floor", "write"):
            return None
        # The same text needs no second reading, which for a full scan takes longer than the scan.
        key, text = (lane.arm.name, lane.scenario), hash(reply.stdout)
        if self._proven.get(key) != text:
            if problem := self._difference(lane, reply.stdout):
                return Failure(status="void", reason=problem)
            self._proven[key] = text
        return None

    def _difference(self, lane: Lane, printed: str) -> str | None:
        arm, scenario = lane.arm, lane.scenario
        try:
            found = read_output(printed, arm.format, arm.null_text)
        except ValueError as error:
            return f"its output is not {arm.format} ({error}): {one_line(printed or 'empty', 200)}"
        if self._answer is None or self._answer[0] != scenario:
            asked = self.script.parameters
            self._answer = scenario, right_answer(scenario, self._snapshot, asked, self._dialect)
        return difference(scenario, found, self._answer[1])

    def _late(self) -> Failure:
        limit = self._order.commands.timeout_s
        return Failure(status="timeout", reason=f"no answer within {limit:g} s")

    def _lost(self, said: str) -> Failure:
        self.outage = self.outage or one_line(said)
        return Failure(status="crashed", reason=one_line(said))


@contextmanager
def open_bench(order: Order) -> Iterator[Bench]:
    """Checks the snapshot's hash first. Raises Unavailable."""
    with open_backend(order.choice, order.root) as backend, Worker(Host) as worker:
        bench = Bench(order, backend, worker)
        yield bench
        bench.release()
