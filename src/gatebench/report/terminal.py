"""A result as plain text."""

from tabulate import tabulate

from gatebench.measure.history.result_file import SystemFailed
from gatebench.measure.orders import Skipped
from gatebench.report.formats import figure
from gatebench.report.measured.dataset import DatasetView, RowView
from gatebench.report.measured.findings import findings


def summary_table(dataset: DatasetView) -> str:
    headers = ["median ms", "floor", *dataset.labels]
    table = tabulate(map(_cells, dataset.rows), headers, stralign="right", disable_numparse=True)
    absent = [
        f"{name} skipped: {system.skipped}"
        if isinstance(system, Skipped)
        else f"{name} did not run: {system.error}"
        for name, system in dataset.result.systems.items()
        if isinstance(system, Skipped | SystemFailed)
    ]
    title = f"{dataset.id}: {dataset.description}"
    return "\n".join([title, "", table, "", *findings(dataset), *dataset.notes, *absent])


def _cells(row: RowView) -> list[str]:
    floor = row.system.protocol_floor_ms
    times = [figure(c.timing.median_ms) if c.timing else c.status for c in row.cells.values()]
    return [row.name, "none" if floor is None else figure(floor), *times]
