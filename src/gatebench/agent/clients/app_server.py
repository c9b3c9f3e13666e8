"""JSON-RPC with a `codex app-server` process, one message a line."""

import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gatebench.agent.clients.base import OutOfTime, TrialEnded, provider_failure

Message = dict[str, Any]

START_TIMEOUT_S = 60


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(v)}" for key, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


class AppServer:
    """`overrides` hold for this process only. It exits when its input closes, so with the job."""

    def __init__(self, binary: Path, overrides: Mapping[str, object], folder: Path) -> None:
        options = [f"--config={key}={_toml(value)}" for key, value in overrides.items()]
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [binary, "app-server", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            cwd=folder,
            start_new_session=True,
        )
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._set_aside: deque[Message] = deque()
        self._last_id = 0
        threading.Thread(target=self._read, daemon=True).start()
        greeting = {
            "clientInfo": {"name": "gatebench", "version": version("gatebench")},
            "capabilities": {"experimentalApi": True},
        }
        try:
            self.request("initialize", greeting, START_TIMEOUT_S)
        except BaseException:
            self.kill()
            raise
        self.send({"method": "initialized"})

    def request(self, method: str, params: object, timeout_s: float) -> Any:
        deadline = time.monotonic() + timeout_s
        self._last_id += 1
        self.send({"id": self._last_id, "method": method, "params": params})
        while "method" in (message := self._next(deadline - time.monotonic())):
            self._set_aside.append(message)
        if "error" in message:
            raise provider_failure("client", f"{method}: {message['error'].get('message')}")
        return message["result"]

    def receive(self, timeout_s: float) -> Message:
        """The next notification, or request from Codex."""
        return self._set_aside.popleft() if self._set_aside else self._next(timeout_s)

    def send(self, message: Message) -> None:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # The next read says how it ended.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def kill(self) -> None:
        # The whole group: the `codex` that npm installs is a launcher with a child.
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        self._errors.close()

    def _read(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as output:
            for line in output:
                self._lines.put(line)
        self._lines.put(b"")

    def _next(self, timeout_s: float) -> Message:
        if timeout_s <= 0:
            raise OutOfTime
        try:
            line = self._lines.get(timeout=timeout_s)
        except queue.Empty:
            raise OutOfTime from None
        if not line:
            self._errors.seek(0)
            said = self._errors.read().decode(errors="replace")
            raise provider_failure("client", f"codex app-server exited: {said[-300:]}")
        with suppress(ValueError):
            if isinstance(message := json.loads(line), dict):
                return message
        raise TrialEnded("protocol_invalid", "message", f"not JSON-RPC: {line[:200]!r}")
