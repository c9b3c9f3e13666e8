"""What a suite adds to the page, and the templates that it is written in."""

import json
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gatebench.measure.history.archive import Run
from gatebench.report import formats

_FILTERS = ("count", "figure", "listing", "plural", "ratio", "size")
_TINTS = {
    "success": "success",
    "evidence_pending": "undecided",
    "infra_error": "undecided",
    "–": "",
}


@dataclass(frozen=True)
class Additions:
    # By address: the HTML that a link to `#<address>` opens.
    panels: dict[str, Markup] = field(default_factory=dict)
    # In the order that gives each its colour in charts.
    systems: list[str] = field(default_factory=list)
    # The class of the suite's verdict: passed, failed, notice or none.
    standing: str = ""


def address(*parts: object) -> str:
    return "/".join(quote(str(part), safe="", errors="replace") for part in parts)


def suite_address(suite: str, *parts: object) -> str:
    """Links into the graph suite's panels are out there, and name no suite."""
    return address(*parts) if suite == "graph" else address(suite, *parts)


def run_address(run: Run) -> str:
    return suite_address(run.result.suite, "file", run.file.name)


def chart(title: str, spec: dict[str, Any]) -> Markup:
    """A Vega-Lite specification, which the page's script draws."""
    figure = Markup('<figure class="chart" aria-label="{}" data-spec="{}"></figure>')
    return figure.format(title, json.dumps(spec, separators=(",", ":")))


def fragment(template: str, **context: object) -> Markup:
    return Markup(_environment().get_template(f"{template}.html.j2").render(context))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("gatebench.report.page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {name: getattr(formats, name) for name in _FILTERS}
    environment.filters["moment"] = lambda moment: f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    environment.filters["tint"] = lambda status: _TINTS.get(status, "failure")
    environment.globals |= {"address": address, "run_address": run_address}
    return environment
