"""What a study may time."""

from gatebench.measure.cases import Case, safest_first
from gatebench.measure.clock.series import Series
from gatebench.measure.orders import SystemOrder
from gatebench.measure.receipts import GateReceipt, Passed


def passed_cases(order: SystemOrder) -> list[tuple[Case, Series]]:
    """The cases that passed the gate, the easiest first."""
    cells = GateReceipt.read(order.gate).cells
    return [
        (case, Series.all_of(case, cell)[0])
        for case in safest_first(order.cases.build().listed)
        if (cell := cells.get(case.label)) and isinstance(cell.verdict, Passed)
    ]
