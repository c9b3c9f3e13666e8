"""The tool of a trial. Arms run in a child process, so that no command can hang or end a round."""

import time
from collections.abc import Mapping
from dataclasses import asdict

from gatebench.agent.clients.base import provider_failure
from gatebench.agent.prompts import OUTPUT_LIMIT_BYTES
from gatebench.agent.records import ToolCall
from gatebench.agent.trial import Tool
from gatebench.config.tables import ArmConfig
from gatebench.core.worker import Worker, WorkerDied, WorkerTimeout
from gatebench.tables.access import Access
from gatebench.tables.failures import EXIT_CODES, CommandError, timed_out
from gatebench.tables.interfaces import open_arm
from gatebench.tables.interfaces.arm import Arm, ConnectedArm

# What an engine gets, beyond a call's limit, to stop by itself.
_GRACE_S = 2
_CONNECT_TIMEOUT_S = 60


def run_command(arm: Arm, command: str, timeout_s: float) -> ToolCall:
    reply = arm.run(command, timeout_s=timeout_s, max_bytes=OUTPUT_LIMIT_BYTES)
    # How far a stopped command got is chance, and no replay could repeat it.
    stdout = "" if reply.error_kind == "timeout" else reply.stdout
    return ToolCall(**asdict(reply) | {"command": command, "stdout": stdout})


class _OpenArms:
    def __init__(self, accesses: Mapping[str, Access]) -> None:
        self._accesses = accesses
        self._arms: dict[tuple[str, str], Arm] = {}

    def connect(self, snapshot: str, config: ArmConfig) -> None:
        arm = self._arm(snapshot, config)
        if isinstance(arm, ConnectedArm):
            try:
                arm.session.fetch(arm.dialect.constant_query)
            except CommandError:
                arm.close()  # The first call connects again, and reports the failure.

    def run(self, snapshot: str, config: ArmConfig, command: str, timeout_s: float) -> ToolCall:
        return run_command(self._arm(snapshot, config), command, timeout_s)

    def _arm(self, snapshot: str, config: ArmConfig) -> Arm:
        if (snapshot, config.name) not in self._arms:
            self._arms[snapshot, config.name] = open_arm(config, self._accesses[snapshot])
        return self._arms[snapshot, config.name]


class Toolbox:
    def __init__(self, accesses: Mapping[str, Access]) -> None:
        self._worker = Worker(_OpenArms, accesses)

    def close(self) -> None:
        self._worker.kill()

    def tool(self, snapshot: str, arm: ArmConfig) -> Tool:
        """Connects now, so that no trial is timed with a connection's start in it."""
        self._worker.call(_CONNECT_TIMEOUT_S, _OpenArms.connect, snapshot, arm)

        def run(command: str, timeout_s: float) -> ToolCall:
            started = time.perf_counter()
            try:
                call = self._worker.call(
                    timeout_s + _GRACE_S, _OpenArms.run, snapshot, arm, command, timeout_s
                )
            except WorkerTimeout:
                call = _failed(command, f"{timed_out()}\n", "timeout", EXIT_CODES["timeout"])
            except WorkerDied as death:
                call = _failed(command, f"{death}\n", "crashed", EXIT_CODES["failed"])
            if call.error_kind == "connection":
                raise provider_failure("database", call.stderr)
            return call.model_copy(update={"wall_ms": (time.perf_counter() - started) * 1000})

        return run


def _failed(command: str, stderr: str, kind: str, exit_code: int) -> ToolCall:
    return ToolCall(command=command, stderr=stderr, error_kind=kind, exit_code=exit_code)
