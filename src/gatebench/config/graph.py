"""The `graph` section."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from gatebench.config.base import (
    ONE_OR_MANY,
    Count,
    Name,
    Seconds,
    Section,
    ServerChoice,
    refuse_repeats,
)
from gatebench.core.encoding import Encoding
from gatebench.core.errors import unknown

MAX_NODES = 200_000_000
MAX_EDGES = 2_000_000_000
MAX_HOPS = 1_000_000
MAX_STARTS = 1_000
MAX_CLIENTS = 256
MAX_ARRIVALS = 20_000_000
REGRESSION_THRESHOLD = 1.2

Shape = Literal["random", "chain", "grid", "powerlaw"]
Workload = Literal["reach", "classic"]
NodeCount = Annotated[Count, Field(ge=2, le=MAX_NODES)]
Hops = Annotated[Count, Field(le=MAX_HOPS)]

_GENERATOR_KEYS = ("shape", "nodes", "degree")
_FILE_KEYS = (
    "directed",
    "header",
    "delimiter",
    "source",
    "target",
    "skip_lines",
    "comments",
    "mixed_ids",
    "encoding",
)


class Dataset(Section):
    name: Name = Field(description="Its id is `<name>-<nodes>` if generated, else `<name>`.")
    hops: Annotated[list[Hops], ONE_OR_MANY] = Field(
        [1, 2, 3], min_length=1, description="Depths to query."
    )
    starts: int | list[str] = Field(
        5, description="How many seeded start nodes, or a list of your own node ids."
    )

    shape: Shape = Field("random", description="What to generate.")
    nodes: Annotated[list[NodeCount], ONE_OR_MANY] = Field(
        [], description="Node count, or a list of them for a sweep."
    )
    degree: float = Field(8, gt=0, description="Mean out-degree of `random` and `powerlaw`.")

    file: str | None = Field(None, description="Your own graph, instead of a generated one.")
    directed: bool | None = Field(
        None, description="Required for a file, unless a `.properties` file states it."
    )
    header: bool | None = Field(
        None, description="Whether the first row names the columns. Needed only if unclear."
    )
    delimiter: Literal[",", ";", "\t", "|", " "] | None = Field(
        None, description="Column separator. Needed only if unclear."
    )
    source: Count | str | None = Field(
        None, description="Column of an edge's source: a name, or a position from 1."
    )
    target: Count | str | None = Field(None, description="Column of an edge's target, likewise.")
    skip_lines: int = Field(0, ge=0, description="Lines to skip at the top, such as a title.")
    comments: bool | None = Field(
        None, description="Whether `#` and `%` start comment lines. Needed only if unclear."
    )
    mixed_ids: bool = Field(False, description="Take ids as spelt, even odd ones among numbers.")
    encoding: Encoding = Field("utf-8", description="The file's text encoding.")

    @field_validator("hops")
    @classmethod
    def _shallow_first(cls, hops: list[int]) -> list[int]:
        return sorted(set(hops))

    @field_validator("starts", mode="before")
    @classmethod
    def _count_or_ids(cls, starts: Any) -> Any:
        if isinstance(starts, str) and starts.isdecimal():
            starts = int(starts)
        if type(starts) is int and 1 <= starts <= MAX_STARTS:
            return starts
        if not isinstance(starts, list) or not 1 <= len(starts) <= MAX_STARTS:
            raise ValueError(f"give a count from 1 to {MAX_STARTS}, or a list of that many ids")
        if any(type(start) not in (int, str) for start in starts):
            raise ValueError("YAML reads one of these ids as another kind of value: quote it")
        return list(dict.fromkeys(map(str, starts)))

    @model_validator(mode="after")
    def _generated_or_read(self) -> Self:
        if self.file is None and not self.nodes:
            raise ValueError("give `nodes` for a generated graph, or `file` for your own")
        for key in _FILE_KEYS if self.file is None else _GENERATOR_KEYS:
            if getattr(self, key) != type(self).model_fields[key].default:
                kind = "a `file`" if self.file is None else "a generated graph, not a `file`"
                raise ValueError(f"`{key}` applies only to {kind}")
        if (self.source is None) != (self.target is None):
            raise ValueError("give both `source` and `target`, or neither")
        if self.file is None and self.shape in ("random", "powerlaw"):
            if (edges := max(self.nodes) * self.degree) > MAX_EDGES:
                raise ValueError(f"{edges:,.0f} edges is past the limit of {MAX_EDGES:,}")
            if self.degree >= min(self.nodes):
                raise ValueError(f"`degree` {self.degree:g} must be less than `nodes`")
        return self

    def sweep(self) -> list[tuple[str, "Dataset"]]:
        """The id and the definition of each single graph."""
        if self.file is not None:
            return [(self.name, self)]
        sizes = map(_nearest_square, self.nodes) if self.shape == "grid" else self.nodes
        return [
            (f"{self.name}-{size}", self.model_copy(update={"nodes": [size]})) for size in sizes
        ]


def _nearest_square(nodes: int) -> int:
    return max(2, round(math.sqrt(nodes))) ** 2


class Queries(Section):
    reach: str | None = Field(
        None, description="Returns one column of node ids; `{start}` and `{hops}` are filled in."
    )

    @field_validator("reach")
    @classmethod
    def _one_subquery(cls, text: str | None) -> str | None:
        if text is not None and "{start}" not in text:
            raise ValueError("the query must contain {start}")
        return text and text.strip().rstrip(";")


class System(ServerChoice):
    name: Name = Field(description="Its row in the report.")
    engine: str = Field(description="The adapter. Defaults to `name`.")
    queries: Queries = Field(Queries(), description="Your own wording of a query.")

    @model_validator(mode="before")
    @classmethod
    def _expand_short_forms(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"name": given}
        if isinstance(given, dict) and (name := given.get("name", given.get("engine"))):
            return {"name": name, "engine": name, **given}
        return given

    @field_validator("engine")
    @classmethod
    def _in_any_case(cls, engine: str) -> str:
        return engine.lower()


class Sampling(Section):
    """How much to measure. Changing these keys reloads nothing."""

    runs: Count = Field(10, description="Least samples per cell, if its time budget allows.")
    blocks: Annotated[Count, Field(le=1000)] = Field(
        10, description="Blocks of samples per cell, each on a fresh connection."
    )
    cell_budget_s: Seconds = Field(
        10, description="Time for one cell's samples. Each start is sampled once, regardless."
    )
    warmup_budget_s: Seconds = Field(3, description="Time for one cell's warm-up.")


class Duel(Section):
    baseline: Name = Field(description="The system to beat.")
    candidate: Name = Field(
        description="The system on trial. Ratios are its time over the other's."
    )
    margin: float = Field(1.05, gt=1, description="A ratio within this, either way, is equivalent.")
    blocks: int = Field(
        10, ge=3, le=1000, description="Blocks of pairs, each on fresh connections."
    )
    budget_s: Seconds = Field(
        20, description="Time for one query's pairs. Three blocks are taken, regardless."
    )
    pin: bool = Field(
        False, description="Hold clients and managed servers to one core (Linux only)."
    )
    fails_regression: bool = Field(
        True, description="Whether a slower candidate fails `snakemake regression`."
    )

    @model_validator(mode="after")
    def _two_sides(self) -> Self:
        if self.baseline == self.candidate:
            raise ValueError("a duel needs two systems; list the engine twice, under two names")
        return self

    @property
    def name(self) -> str:
        # No system's name holds a plus sign.
        return f"{self.baseline}+{self.candidate}"


class GraphConfig(Sampling):
    datasets: list[Dataset] = Field([], description="The graphs to load.")
    systems: Annotated[list[System], ONE_OR_MANY] = Field([], description="What to compare.")
    workloads: Annotated[list[Workload], ONE_OR_MANY] = Field(
        ["reach"], min_length=1, description="`reach`, `classic` or both."
    )
    query_timeout_s: Seconds = Field(120, description="Limit for one query.")
    load_timeout_s: Seconds = Field(3600, description="Limit for one load, or one read-back.")
    reference: str | None = Field(
        None, description="The system that `speedup_vs` divides by. Default: the first one timed."
    )
    duels: Annotated[list[Duel], ONE_OR_MANY] = Field(
        [], description="Pairs of systems to time against each other, call by call."
    )
    baseline: Annotated[list[str], ONE_OR_MANY] | None = Field(
        None, description="The result file for `snakemake regression`, or one for each dataset."
    )
    regression_threshold: float = Field(
        REGRESSION_THRESHOLD, gt=1, description="A cell may be this many times its baseline."
    )
    regression_by_clock: bool = Field(
        False, description="Compare with the baseline without allowing for the machine's speed."
    )
    clients: Annotated[list[Annotated[Count, Field(le=MAX_CLIENTS)]], ONE_OR_MANY] = Field(
        [], description="Numbers of client processes for concurrent load, such as `[1, 2, 4, 8]`."
    )
    clients_duration_s: Seconds = Field(3, description="Time for one query at one client count.")
    arrival_rate: float | None = Field(
        None, gt=0, description="Also send this many requests a second, over all clients."
    )
    faults: Annotated[list[Literal["kill"]], ONE_OR_MANY] = Field(
        [], description="`kill`: kill each managed server under load, and time its recovery."
    )

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        refuse_repeats("dataset", (id for dataset in self.datasets for id, _ in dataset.sweep()))
        refuse_repeats("system", (system.name for system in self.systems))
        refuse_repeats("duel", (duel.name for duel in self.duels))
        return self

    @model_validator(mode="after")
    def _systems_are_listed(self) -> Self:
        listed = [system.name for system in self.systems]
        named = [("reference", self.reference)] if self.reference else []
        named += [("duels", side) for d in self.duels for side in (d.baseline, d.candidate)]
        for key, name in named:
            if name not in listed:
                raise ValueError(f"`{key}`: {unknown('system', name, listed)}")
        return self

    @model_validator(mode="after")
    def _arrivals_are_possible(self) -> Self:
        if self.arrival_rate is None:
            return self
        if not self.clients:
            raise ValueError("`arrival_rate` needs `clients`, such as `clients: [4]`")
        requests = self.arrival_rate * self.clients_duration_s
        if not max(self.clients) <= requests <= MAX_ARRIVALS:
            raise ValueError(
                f"`arrival_rate` times `clients_duration_s` is {requests:,.0f} requests; "
                f"it must be from one for each client to {MAX_ARRIVALS:,}"
            )
        return self
