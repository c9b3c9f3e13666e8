"""The commands suite on the page: a chart of the ratios, and a panel for each cell."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from markupsafe import Markup

from gatebench.report.commands import CommandsView, ModeView
from gatebench.report.page.history import SHOWN_RUNS
from gatebench.report.page.intervals import Estimate, ratio_spec
from gatebench.report.page.parts import Additions, address, chart, fragment
from gatebench.report.page.prose import Prose, Table
from gatebench.report.page.samples import Calls, samples_of
from gatebench.tables.commands.records import Cell, Metadata, Result
from gatebench.tables.names import SCENARIO_TITLES

# Mode, scenario and arm.
Place = tuple[str, str, str]


def enrich(view: CommandsView, details: Prose, *, served: bool) -> Additions:
    about = view.metadata
    calls, history = _read_calls(Path(about.kept_as)), _read_history(about, view.commands)
    panels: dict[str, Markup] = {}
    for mode in view.modes:
        [section] = details.find(mode.title, 3)
        _link_cells(section.tables[0], mode)
        if estimates := list(_ratios(mode)):
            title = f"Time against {mode.arms[0]}"
            reading = f"With their intervals. Right of the dashed line, {mode.arms[0]} is faster."
            section.add(chart(title, ratio_spec(estimates, title, reading)))
        for row in mode.rows:
            for entry in row.entries:
                place = mode.mode, row.scenario, entry.arm
                own = calls.get(place)
                panels[address("command", *place)] = fragment(
                    "commands_cell",
                    about=about,
                    served=served,
                    mode=mode,
                    row=row,
                    entry=entry,
                    command=view.commands.get(row.title, {}).get(entry.arm),
                    samples=own and entry.timing and samples_of(own, entry.timing.median_ms),
                    history=history[place],
                )
    standing = "passed" if view.passed else "notice" if about.skipped else "failed"
    return Additions(panels, standing=standing)


def _link_cells(table: Table, mode: ModeView) -> None:
    for shown, row in zip(table.rows, mode.rows, strict=True):
        winners = {entry.comparison.winner for entry in row.entries if entry.comparison}
        for cell, entry in zip(shown.in_order[1:], row.entries, strict=False):
            if entry.failure:
                cell.mark("void" if entry.failure.status == "void" else "blank")
            elif winners == {entry.arm} and len(row.entries) == 2:
                cell.mark("leader")
            cell.link(address("command", mode.mode, row.scenario, entry.arm))
    table.caption.append(fragment("commands_caption", shaded=len(mode.arms) == 2))


def _ratios(mode: ModeView) -> Iterator[Estimate]:
    for row in mode.rows:
        for pair in (entry.comparison for entry in row.entries if entry.comparison):
            yield Estimate(
                row=row.title,
                arm=pair.arm,
                value=pair.ratio,
                low=pair.ci95_low,
                high=pair.ci95_high,
            )


def _read_calls(kept: Path) -> dict[Place, Calls]:
    """Empty if the kept folder is gone."""
    calls = defaultdict(list)
    try:
        with (kept / "results.csv").open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                # A cell that failed or was voided keeps its rows, without their times.
                if row["warmup"] == "False" and row["wall_ms"]:
                    place = row["mode"], row["scenario"], row["arm"]
                    calls[place].append((0, float(row["wall_ms"])))
    except (OSError, KeyError, TypeError, ValueError):
        return {}
    return calls


def _read_history(
    current: Metadata, commands: Mapping[str, Mapping[str, str]]
) -> dict[Place, list[tuple[Metadata, Cell]]]:
    """The kept runs of the same command, table, backend and machine, newest first."""
    history: dict[Place, list[tuple[Metadata, Cell]]] = defaultdict(list)
    files = sorted(Path(current.kept_as).parent.glob("[0-9]*/result.json"), reverse=True)
    for file in files[:SHOWN_RUNS]:
        with suppress(OSError, ValueError):
            run = Result.read(file)
            for cell in run.cells if _setup(run.metadata) == _setup(current) else ():
                command = commands.get(SCENARIO_TITLES[cell.scenario], {}).get(cell.arm)
                same_program = _program(run.metadata, cell.arm) == _program(current, cell.arm)
                if same_program and cell.command == command:
                    history[cell.mode, cell.scenario, cell.arm].append((run.metadata, cell))
    return history


def _program(about: Metadata, name: str) -> list[object]:
    """A script may hold the query, so its content is part of the command."""
    return [(arm["program"], arm.get("program_hash")) for arm in about.arms if arm["name"] == name]


def _setup(about: Metadata) -> tuple[object, ...]:
    machine = (about.machine.get(key) for key in ("host", "cpu", "cores"))
    return about.backend, about.content_hash, *machine
