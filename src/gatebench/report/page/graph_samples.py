"""The timed calls behind each cell of a run."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gatebench.graph.kept import Run
from gatebench.graph.outcomes import Measured

_MOST_POINTS = 1000


@dataclass(frozen=True)
class Samples:
    spec: dict[str, Any]
    # The chart has every call if this is 1, every second one if 2, and so on.
    step: int


# Block and milliseconds, in the order of the calls.
Calls = list[tuple[int, float]]


def read_calls(run: Run) -> dict[tuple[str, str], Calls]:
    """By system and query. Empty for a run that was copied without its samples."""
    try:
        table = pq.ParquetFile(run.samples).read()
        timed = table.filter(~pc.field("warmup") & (pc.field("ms") > 0))
        columns = [timed[name].to_pylist() for name in ("system", "query", "block", "ms")]
    except (OSError, KeyError, pa.ArrowException):
        return {}
    calls = defaultdict(list)
    for system, label, block, ms in zip(*columns, strict=True):
        calls[system, label].append((block, ms))
    return calls


def samples_of(calls: Calls, timing: Measured) -> Samples:
    step = math.ceil(len(calls) / _MOST_POINTS)
    values = [
        {"call": number, "block": block + 1, "ms": float(f"{ms:.4g}")}
        for number, (block, ms) in list(enumerate(calls, 1))[::step]
    ]
    y = {
        "type": "quantitative",
        "title": "milliseconds (log scale)",
        "scale": {"type": "log", "nice": False, "padding": 8},
        "axis": {"format": ",~r", "tickCount": 5},
    }
    points = {
        "mark": {"type": "circle", "size": 14 if len(values) > 200 else 30, "tooltip": True},
        "encoding": {
            "x": {
                "field": "call",
                "type": "quantitative",
                "scale": {"zero": False, "nice": False, "padding": 6},
                "axis": {"tickMinStep": 1, "grid": False},
            },
            "y": y | {"field": "ms"},
            "color": {"field": "block", "type": "nominal", "scale": {"scheme": "dark2"}},
        },
    }
    median = {
        "data": {"values": [{"ms": timing.median_ms}]},
        "mark": {"type": "rule", "strokeDash": [5, 3], "color": "#888"},
        "encoding": {"y": y | {"field": "ms"}},
    }
    return Samples({"data": {"values": values}, "layer": [points, median], "height": 190}, step)
