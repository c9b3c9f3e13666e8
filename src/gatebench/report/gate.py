"""What `snakemake gate` prints: which answers are right, before anything is timed."""

from collections.abc import Iterator, Sequence

from tabulate import tabulate

from gatebench.measure.orders import GateFiles
from gatebench.measure.outcomes import NotAttempted, Unsupported, Void, describe, status
from gatebench.measure.receipts import GateReceipt, Passed
from gatebench.queries.proof.records import Proofs
from gatebench.report.formats import plural


def gate_summary(datasets: Sequence[GateFiles]) -> str:
    tables, remarks, problems, verdicts = [], [], [], []
    for files in datasets:
        gates = {name: GateReceipt.read(file) for name, file in files.gates.items()}
        proofs = Proofs.read(files.proofs) if files.proofs else Proofs(queries={})
        tables.append(_table(files, gates, proofs))
        remarks += [f"{files.dataset}, {remark}" for remark in proofs.remarks]
        problems += [f"{files.dataset}, {problem}" for problem in _problems(gates, proofs)]
        verdicts += [cell.verdict for gate in gates.values() for cell in gate.cells.values()]
    right = plural(sum(isinstance(each, Passed) for each in verdicts), "right answer")
    if wrong := sum(isinstance(each, Void) for each in verdicts):
        verdict = f"Gate failed: {plural(wrong, 'wrong answer')}, and {right}."
    elif problems or not any(isinstance(each, Passed) for each in verdicts):
        verdict = f"Gate incomplete: {right}, and {plural(len(problems), 'problem')} above."
    else:
        verdict = f"Gate passed: {right}."
    return "\n\n".join(["", *tables, *remarks, *problems, f"{verdict} Nothing was timed."])


def _table(files: GateFiles, gates: dict[str, GateReceipt], proofs: Proofs) -> str:
    rows = []
    for label in dict.fromkeys(label for gate in gates.values() for label in gate.cells):
        cells = (gate.failure or gate.cells[label].verdict for gate in gates.values())
        states = ["right" if isinstance(cell, Passed) else status(cell) for cell in cells]
        rows.append([label, proofs.queries[label].standing if files.proofs else "oracle", *states])
    table = tabulate(rows, [files.dataset, "proof", *gates], disable_numparse=True)
    return "\n".join([table, *([f"Skipped: {', '.join(files.skipped)}"] if files.skipped else [])])


def _problems(gates: dict[str, GateReceipt], proofs: Proofs) -> Iterator[str]:
    yield from (
        f"{name}: {proof.problem}" for name, proof in proofs.queries.items() if proof.problem
    )
    for name, gate in gates.items():
        if gate.failure:
            yield f"{name}: {gate.failure.error}"
        for label, cell in gate.cells.items():
            if not isinstance(cell.verdict, Passed | Unsupported | NotAttempted):
                yield f"{label}, {name}: {status(cell.verdict)}, {describe(cell.verdict)}"
