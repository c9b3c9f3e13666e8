"""`tables.commands.bench` and `tables.commands.host`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gatebench.config.tables import ArmConfig, Mode, Scenario
from gatebench.core.worker import Worker
from gatebench.measure.outcomes import Failed
from gatebench.tables.access import Access
from gatebench.tables.backends import open_backend
from gatebench.tables.commands import lanes
from gatebench.tables.commands.open_arms import OpenArms
from gatebench.tables.commands.plan import Order
from gatebench.tables.commands.records import Failure
from gatebench.tables.interfaces.arm import Reply

Host = OpenArms


@dataclass(frozen=True)
class Lane:
    arm: ArmConfig
    mode: Mode
    scenario: Scenario
    access: Access


@dataclass(frozen=True)
class Attempt:
    reply: Reply | None
    failure: Failure | None


class Bench(lanes.LiveBackend):
    def attempt(self, lane: Lane, number: int = 0) -> Attempt:
        live, case = self._live(lane), self.scenarios.case(lane.arm, lane.scenario)
        try:
            (case.timed or case.questions)[0].check(live.time_once("", number).replies[0])
        except Failed as failed:
            return Attempt(live.reply, Failure.of(failed.failure))
        return Attempt(live.reply, None)

    def check_writes(self, lane: Lane, count: int) -> Failure | None:
        try:
            self.scenarios.written(count).check(self._live(lane).read_back())
        except Failed as failed:
            return Failure.of(failed.failure)
        return None

    def _live(self, lane: Lane) -> lanes.Lane:
        return lanes.Lane(self, lane.arm, lane.mode, lane.scenario, lane.access)


@contextmanager
def open_bench(order: Order) -> Iterator[Bench]:
    with open_backend(order.choice, order.root) as backend, Worker(OpenArms) as worker:
        bench = Bench(order, backend, worker)
        yield bench
        bench.release()
