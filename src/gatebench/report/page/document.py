"""Assemble the page."""

import gzip
import hashlib
import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from gatebench.core.files import atomic
from gatebench.graph.kept import read_kept
from gatebench.report import markdown
from gatebench.report.page import agent, commands, graph
from gatebench.report.page.graph_records import Records, current_records
from gatebench.report.page.parts import Additions, chart, fragment
from gatebench.report.page.prose import Prose
from gatebench.report.page.vega import vega_script

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("tables.js", "charts.js", "filters.js", "panels.js")
# Panels are compressed in packs of about this many characters, and unpacked when first opened.
_PACK_SIZE = 1_000_000


def write_page(results: Mapping[str, Sequence[str]], kept_folder: Path, target: Path) -> None:
    """`results` are each suite's result files, as for the Markdown report."""
    views = markdown.build_views(results)
    records = current_records(views["graph"], read_kept(kept_folder)) if "graph" in views else None
    with atomic(target) as scratch:
        scratch.write_bytes(render_page(views, records))


def render_page(
    views: Mapping[str, Any], records: Records | None, notices: Sequence[str] = ()
) -> bytes:
    """With `records.served`, the page has no project folder beside it to link to."""
    summaries, details, standings = {}, {}, {}
    panels: dict[str, Markup] = {}
    systems: list[str] = []
    for suite, view in views.items():
        figures = {one.name: chart(one.title, one.spec) for one in getattr(view, "charts", ())}
        summaries[suite], details[suite] = (
            Prose(markdown.render(f"{suite}/{part}.md.j2", view=view), prefix, figures)
            for part, prefix in (("summary", f"summary-{suite}"), ("details", suite))
        )
        if suite == "graph":
            graph.fold_skipped(view, summaries[suite])
        added = _enrich(suite, view, details[suite], records)
        panels |= added.panels
        systems += added.systems
        standings[suite] = added.standing
        if records and records.served:
            summaries[suite].drop_file_links()
            details[suite].drop_file_links()

    own_script = "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    scripts = [vega_script(), own_script]
    page = fragment(
        "page",
        standings=standings,
        records=records,
        notices=notices,
        # A failed gate comes first.
        summaries=sorted(summaries.items(), key=lambda item: standings[item[0]] != "failed"),
        details=details,
        style=Markup((_ASSETS / "page.css").read_text(encoding="utf-8")),
        scripts=[(Markup(script), _hash(script)) for script in scripts],
        data={"systems": systems, "packs": _packs(panels)},
    )
    # JSON allows lone surrogates, and UTF-8 does not.
    return page.encode(errors="replace")


def _enrich(suite: str, view: Any, details: Prose, records: Records | None) -> Additions:
    if suite == "graph" and records:
        return graph.enrich(view, details, records)
    if suite == "commands":
        return commands.enrich(view, details, served=bool(records and records.served))
    return agent.enrich(view, details)


def _packs(panels: Mapping[str, str]) -> list[dict[str, object]]:
    packs: list[dict[str, str]] = []
    room = 0
    for address, html in panels.items():
        if room <= 0:
            packs.append({})
            room = _PACK_SIZE
        packs[-1][address] = html
        room -= len(html)
    return [{"addresses": list(pack), "gzip": _compressed(json.dumps(pack))} for pack in packs]


def _compressed(text: str) -> str:
    return b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _hash(script: str) -> str:
    return b64encode(hashlib.sha256(script.encode()).digest()).decode()
