"""The tables of the application scenarios. Each plants one trap for every rule of its task.

A seed changes the readings and which entity gets which trap. `facts` holds the task's window.
"""

from random import Random
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatebench.tables.snapshot import Snapshot

NAMES = ("pumps", "cold-chain", "energy")


def build(name: str, seed: int) -> "Snapshot":
    from gatebench.tables.scenarios import cold_chain, energy, pumps

    builders = (pumps.build, cold_chain.build, energy.build)
    return builders[NAMES.index(name)](Random(f"{seed} {name}"))
