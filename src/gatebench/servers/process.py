"""A server process that cannot outlive the job which started it."""

import json
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gatebench.core.errors import one_line
from gatebench.servers import guard
from gatebench.servers.base import Unavailable

_COMPLAINT = re.compile(r"FATAL|PANIC|Caused by|Exception|\berror\b", re.IGNORECASE)


class GuardedProcess:
    """Runs `command` under a guard. `popen` holds further arguments of `subprocess.Popen`."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        stop_signal: signal.Signals = signal.SIGTERM,
        **popen: Any,
    ) -> None:
        # Why the latest attempt to connect failed. The server's log may know nothing of it.
        self.client_error: Exception | None = None
        self.log = folder / "server.log"
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self._guard = subprocess.Popen(
                [sys.executable, "-P", guard.__file__],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=popen.get("pass_fds", ()),
                # Out of our process group, so that it survives whatever ends us.
                start_new_session=True,
                text=True,
            )
        assert self._guard.stdin is not None
        order = {"command": command, "folder": str(folder), "signal": stop_signal, "popen": popen}
        print(json.dumps(order, default=str), file=self._guard.stdin, flush=True)

    def wait_until(self, ready: Callable[[], bool], title: str, timeout_s: float = 180) -> None:
        deadline = time.monotonic() + timeout_s
        pause_s = 0.02
        while not ready():
            if self._guard.poll() is not None or time.monotonic() > deadline:
                self.stop(grace_s=1)
                said = self._last_words()
                if self.client_error is not None:
                    said += f" The client said: {one_line(self.client_error, 250).rstrip('.')}."
                raise Unavailable(f"{title} did not start: {said} See {self.log}.")
            time.sleep(pause_s)
            pause_s = min(pause_s * 1.3, 0.5)

    def stop(self, grace_s: float) -> None:
        if self._guard.returncode is None:
            with suppress(BrokenPipeError):
                self._guard.communicate(f"{grace_s}\n")
            self._guard.wait()

    def _last_words(self) -> str:
        said = self.log.read_bytes()[self._log_start :].decode(errors="replace")
        # Indented lines are stack frames. The root cause comes last.
        lines = [line for line in said.splitlines() if line[:1].strip()]
        complaints = [line for line in lines if _COMPLAINT.search(line)]
        return one_line((complaints or lines or ["it said nothing"])[-1], 300).rstrip(".") + "."
