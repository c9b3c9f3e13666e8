"""Locks between processes."""

import logging
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

logger = logging.getLogger(__name__)


def take_turn(lock_file: Path, notice: str) -> AbstractContextManager[object]:
    """Logs `notice` if it has to wait, which would otherwise look like a hang."""
    lock = FileLock(lock_file)
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        logger.warning(notice)
        return lock.acquire()
