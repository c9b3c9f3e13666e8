"""After `kill -9` of Snakemake, its jobs end too, and the same command starts again."""

import fcntl
import os
import threading
from contextlib import suppress
from pathlib import Path

import psutil

_PIPELINE_VARIABLE = "GATEBENCH_PIPELINE_PID"


def announce_pipeline() -> None:
    os.environ[_PIPELINE_VARIABLE] = str(os.getpid())


def end_with_pipeline() -> None:
    """A job that ran on would write its outputs into the middle of the next run."""
    if pipeline := os.environ.get(_PIPELINE_VARIABLE):
        threading.Thread(target=_exit_after, args=(int(pipeline),), daemon=True).start()


def release_dead_locks(state: Path) -> None:
    """Snakemake's locks are files, which outlive it. Ours is held by the kernel, and does not."""
    state.mkdir(exist_ok=True)
    descriptor = os.open(state / "gatebench.lock", os.O_RDWR | os.O_CREAT)  # Open until we exit.
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for lock in state.glob("locks/*"):
            lock.unlink()
    fcntl.flock(descriptor, fcntl.LOCK_SH)


def _exit_after(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        psutil.Process(pid).wait()
    os._exit(1)
