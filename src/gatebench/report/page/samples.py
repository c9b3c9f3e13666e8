"""The timed calls behind a cell, as a chart."""

import math
from dataclasses import dataclass

from markupsafe import Markup

from gatebench.report.page.parts import chart

_MOST_POINTS = 1000


@dataclass(frozen=True)
class Samples:
    chart: Markup
    caption: str


# Block and milliseconds, in the order of the calls.
Calls = list[tuple[int, float]]


def samples_of(calls: Calls, median_ms: float) -> Samples:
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
    by_block = {"field": "block", "type": "nominal", "scale": {"scheme": "dark2"}}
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
            "color": by_block if len({block for block, _ in calls}) > 1 else {},
        },
    }
    median = {
        "data": {"values": [{"ms": median_ms}]},
        "mark": {"type": "rule", "strokeDash": [5, 3], "color": "#888"},
        "encoding": {"y": y | {"field": "ms"}},
    }
    spec = {"data": {"values": values}, "layer": [points, median], "height": 190}
    which = "Every timed call" if step == 1 else f"One in {step} timed calls"
    caption = f"{which}, in order, without warm-ups. The dashed line is the median."
    return Samples(chart("Timed calls", spec), caption)
