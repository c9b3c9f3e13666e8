"""`graph.target`, which knew no other suite."""

from gatebench.config.graph import System
from gatebench.graph.orders import DRIVER
from gatebench.measure.systems import target


class Target(target.Target):
    system: System
    driver: str = DRIVER
