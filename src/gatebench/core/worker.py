"""An object that lives in a child process, so that a call which hangs or crashes can be ended."""

import gc
import mmap
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from gatebench.core.errors import GatebenchError

Hosted = TypeVar("Hosted")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

_START_TIMEOUT_S = 120.0
_MEMORY_POLL_S = 0.02
_PULSE_BYTES = 8
_pulse = memoryview(bytearray(_PULSE_BYTES)).cast("d")


class WorkerTimeout(Exception):
    """The call passed its deadline, and the process was killed."""


class WorkerDied(Exception):
    """The process ended in the middle of a call."""


class WorkerOutgrew(Exception):
    """The call took more memory than it was allowed, and the process was killed."""


class WorkerBug(Exception):
    """The hosted code raised. The message is its traceback."""


def pulse() -> None:
    """Restart the deadline of the running call. It is cheap enough to go between samples."""
    _pulse[0] = time.monotonic()


def since_pulse() -> float:
    """Seconds since the running call began, or last called `pulse`."""
    return time.monotonic() - _pulse[0]


class Worker(Generic[Hosted]):
    """Hosts `factory(*arguments)`. The process starts at the first call, and again after a kill.

    The factory, methods, arguments and results must be picklable.
    """

    def __init__(self, factory: Callable[..., Hosted], *arguments: object) -> None:
        self._recipe = (factory, arguments)
        self._process: subprocess.Popen[bytes] | None = None
        self._most_growth: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def call(
        self,
        timeout_s: float,
        method: Callable[Concatenate[Hosted, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Run `method(hosted, ...)`. It may take `timeout_s` since its start or last `pulse`."""
        if self._process is None:
            self._start()
        result: Result = self._exchange((method, args, kwargs), timeout_s)
        return result

    @contextmanager
    def growing_at_most(self, byte_count: int | None) -> Iterator[None]:
        """Watching takes processor time, so it is not for calls whose time is published."""
        self._most_growth = byte_count
        try:
            yield
        finally:
            self._most_growth = None

    def kill(self) -> None:
        if self._process is None:
            return
        process, self._process = self._process, None
        with process:
            process.kill()
        self._channel.close()

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as shared:
            shared.truncate(_PULSE_BYTES)
            self._pulse = _map_pulse(shared.fileno())
            descriptors = (theirs.fileno(), shared.fileno())
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, *map(str, descriptors)],
                stdin=subprocess.PIPE,
                pass_fds=descriptors,
                # NumPy's idle threads spin for a while, beside the first timings.
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
        self._channel = Connection(ours.detach())
        self._channel.send(sys.path)
        try:
            self._exchange(self._recipe, _START_TIMEOUT_S)
        except BaseException:
            self.kill()
            raise

    def _exchange(self, request: object, timeout_s: float) -> Any:
        assert self._process is not None
        self._pulse[0] = time.monotonic()
        growth = self._most_growth
        ceiling = growth and self._resident_bytes() + growth
        pause_s = _MEMORY_POLL_S if ceiling else timeout_s
        try:
            self._channel.send(request)
            while not self._channel.poll(min(max(self._time_left(timeout_s), 0), pause_s)):
                if growth and ceiling and self._resident_bytes() > ceiling:
                    self.kill()
                    raise WorkerOutgrew(f"one call took over {growth / 1e6:,.0f} MB of memory")
                if self._time_left(timeout_s) <= 0:
                    self.kill()
                    raise WorkerTimeout(f"no answer within {timeout_s:g} s")
            succeeded, reply = self._channel.recv()
        except (EOFError, ConnectionError):
            ending = _describe_exit(self._process.wait())
            self.kill()
            raise WorkerDied(f"the engine's process {ending}") from None
        if not succeeded:
            raise reply
        return reply

    def _resident_bytes(self) -> int:
        import psutil  # Late, because the child imports this module too.

        assert self._process is not None
        return psutil.Process(self._process.pid).memory_info().rss

    def _time_left(self, timeout_s: float) -> float:
        return self._pulse[0] + timeout_s - time.monotonic()


# Imports make no garbage, and looking for it is a fifth of the time to start.
_BOOT = f"import gc; gc.disable(); from {__name__} import _serve; _serve()"


def _map_pulse(descriptor: int) -> "memoryview[float]":
    return memoryview(mmap.mmap(descriptor, _PULSE_BYTES)).cast("d")


def _describe_exit(code: int) -> str:
    return f"was ended by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _serve() -> None:
    global _pulse
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C ends.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    channel = Connection(int(sys.argv[1]))
    _pulse = _map_pulse(int(sys.argv[2]))
    hosted: list[object] = []
    try:
        sys.path[:] = channel.recv()
        while True:
            # The newest protocol copies a large reply's buffers less often.
            channel.send_bytes(
                pickle.dumps(_answer(channel.recv(), hosted), pickle.HIGHEST_PROTOCOL)
            )
    except (EOFError, ConnectionError):
        os._exit(1)


def _answer(request: Any, hosted: list[object]) -> tuple[bool, object]:
    try:
        if not hosted:
            factory, arguments = request
            hosted.append(factory(*arguments))
            gc.freeze()
            gc.enable()
            return True, None
        method, args, kwargs = request
        return True, method(hosted[0], *args, **kwargs)
    except (GatebenchError, OSError) as error:
        return False, error
    except Exception:
        return False, WorkerBug(traceback.format_exc())
