"""The arms, as they live in a worker process. It can be killed if an engine will not stop."""

from functools import partial
from typing import Any

from gatebench.config.tables import ArmConfig, Mode
from gatebench.measure.contestant import Timed
from gatebench.measure.systems.loops import Samples, time_rounds
from gatebench.tables.access import Access
from gatebench.tables.interfaces import open_arm
from gatebench.tables.interfaces.arm import Arm, Reply


class OpenArms:
    def __init__(self) -> None:
        self._arms: dict[tuple[str, Mode, str], Arm] = {}

    def prepare(self, config: ArmConfig, mode: Mode, access: Access) -> None:
        """Connect, so that no timed command has to. Raises CommandError."""
        key = (config.name, mode, access.location)
        if key not in self._arms:
            self._arms[key] = open_arm(config, access, per_process=mode == "process")
        self._arms[key].connect()

    def run(
        self, key: tuple[str, Mode, str], text: str, stdin: str, timeout_s: float, max_bytes: int
    ) -> Reply:
        return self._arms[key].run(text, timeout_s=timeout_s, max_bytes=max_bytes, stdin=stdin)

    def timed(self, *arguments: Any) -> Timed:
        """`run`, on the clock."""
        samples = Samples()
        time_rounds([partial(self.run, *arguments)], 1, samples)
        return Timed(samples.nanoseconds, samples.answers)

    def release(self, location: str | None = None) -> None:
        """Close the arms on one database, or on all."""
        for key in [key for key in self._arms if location in (None, key[2])]:
            self._arms.pop(key).close()
