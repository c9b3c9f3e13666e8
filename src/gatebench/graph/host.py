"""The engine's side of a session. It runs in the worker process, and never sees a right answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from time import perf_counter
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from gatebench.core.errors import GatebenchError, one_line
from gatebench.core.worker import pulse, since_pulse
from gatebench.graph import timing
from gatebench.graph.engines.base import Call, Engine, Site, Wording
from gatebench.graph.model import Graph, Ids
from gatebench.graph.outcomes import Crashed, Errored, Failure, Timeout
from gatebench.graph.queries import Query
from gatebench.graph.receipts import Description, Integrity
from gatebench.graph.records import Fixture

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Timed:
    """Timed calls, in rounds over the starts. A count is None if the reply was not one number."""

    nanoseconds: list[int]
    counts: list[int | None]

    @property
    def seconds(self) -> float:
        return sum(self.nanoseconds) / 1e9


@dataclass(frozen=True)
class Connected:
    connect_s: float
    preparation: str | None
    preparation_s: float


class Host:
    def __init__(self, adapter: str, site: Site) -> None:
        self.engine: Engine = resolve_name(adapter)(site)
        self.expected_errors: tuple[type[Exception], ...] = (GatebenchError, *self.engine.errors)
        self._connected = False
        self._bound: dict[tuple[str, int], Call] = {}

    def attempt(
        self,
        timeout_s: float,
        method: Callable[Concatenate["Host", Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result | Failure:
        """Run one of the methods below, and turn the engine's errors into results."""
        try:
            return method(self, *args, **kwargs)
        except MemoryError:
            return Crashed(crashed="out of memory")
        except self.expected_errors as error:
            # By the clock, not by the message: each engine words its own timeout differently.
            if since_pulse() >= timeout_s:
                return Timeout(timeout_s=timeout_s)
            message = self._without_password(one_line(error))
            return (
                Crashed(crashed=message) if self.engine.is_crash(error) else Errored(error=message)
            )

    def connect(self, timeout_s: float, *, prepare: bool) -> Connected:
        self.disconnect()
        began = perf_counter()
        self.engine.connect(timeout_s)
        self._connected = True
        connected = perf_counter()
        preparation = self.engine.prepare() if prepare else None
        return Connected(connected - began, preparation, perf_counter() - connected)

    def disconnect(self) -> None:
        self._bound.clear()
        if self._connected:
            self._connected = False
            self.engine.close()

    def create(self) -> None:
        self.disconnect()
        self.engine.site.folder.mkdir(parents=True, exist_ok=True)
        self.engine.create()

    def load(self, fixture: Path) -> float:
        graph = Graph.read(fixture.parent)
        began = perf_counter()
        self.engine.load(graph)
        return perf_counter() - began

    def inspect(self, fixture: Fixture) -> Integrity:
        """Read everything back and compare it with the fixture. Only a sound store is marked."""
        stored = self.engine.read_back()
        found = self.engine.violations()
        problems = [f"its own integrity check says: {one_line(found[0])}"] if found else []
        if dangling := stored.dangling_edges():
            problems.append(f"{dangling:,} edges lack a node at one end")
        size = (len(stored.nodes), len(stored.edges))
        if changed := stored.content_hash() != fixture.content_hash:
            problems.append(
                "its data's hash differs from the fixture's"
                if size == (fixture.nodes, fixture.edges)
                else f"it holds {size[0]:,} nodes and {size[1]:,} edges, "
                f"not {fixture.nodes:,} and {fixture.edges:,}"
            )
        self.engine.mark("" if problems else fixture.content_hash)
        return Integrity(violations=len(found) + dangling + changed, problems=problems)

    def holds(self) -> str | None:
        self.disconnect()
        return self.engine.holds()

    def is_idle(self) -> bool:
        return self.engine.cancel_running()

    def store_bytes(self) -> int | None:
        return self.engine.store_bytes()

    def describe(self) -> Description:
        engine = self.engine
        return Description(
            engine=engine.version(),
            language=engine.language,
            loading=engine.loading,
            settings=engine.settings(),
            floor_query=engine.floor,
            floor_note=engine.floor_note,
            buffers_unit=engine.pages_unit,
        )

    def wording(self, query: Query, own_text: str | None) -> Wording:
        if own_text is None:
            return self.engine.wording(query)
        ids = own_text.replace("{hops}", str(query.hops))
        return Wording(ids, self.engine.counting(ids))

    def ids(self, text: str, start: int) -> tuple[Ids | None, float]:
        """The ids, or None if the reply is not one column of integers; and the seconds taken."""
        call = self._bind(text, start)
        pulse()
        began = perf_counter()
        rows = call()
        seconds = perf_counter() - began
        pulse()
        if not all(len(row) == 1 and _is_id(row[0]) for row in rows):
            return None, seconds
        return np.fromiter((row[0] for row in rows), np.int64, len(rows)), seconds

    def warm_up(
        self, text: str, starts: Sequence[int], budget_s: float, round_s: float, *, first: bool
    ) -> tuple[Timed, bool]:
        least = max(self.engine.warmup_calls, self.engine.first_warmup_calls if first else 0)
        if first:
            budget_s *= self.engine.first_warmup_factor
        samples, settled = timing.warm_up(self.calls(text, starts), least, budget_s, round_s)
        return _counted(samples), settled

    def sample(self, text: str, starts: Sequence[int], least: int, budget_s: float) -> Timed:
        return _counted(timing.take_samples(self.calls(text, starts), least, budget_s))

    def pages(self, text: str, start: int) -> int | None:
        return self.engine.pages(text.replace("{start}", str(start)), start)

    def calls(self, text: str, starts: Sequence[int]) -> list[Call]:
        return [self._bind(text, start) for start in starts]

    def _bind(self, text: str, start: int) -> Call:
        if (text, start) not in self._bound:
            self._bound[text, start] = self.engine.bind(text.replace("{start}", str(start)), start)
        return self._bound[text, start]

    def _without_password(self, message: str) -> str:
        password = self.engine.site.endpoint.password
        return message.replace(password, "***") if password else message


def _counted(samples: timing.Samples) -> Timed:
    return Timed(samples.nanoseconds, list(map(count_in, samples.answers)))


def count_in(rows: Sequence[Sequence[Any]]) -> int | None:
    return int(rows[0][0]) if len(rows) == 1 and len(rows[0]) == 1 and _is_id(rows[0][0]) else None


def _is_id(value: Any) -> bool:
    return (type(value) is int and -(2**63) <= value < 2**63) or isinstance(value, np.integer)
