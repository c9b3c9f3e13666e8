"""What a job keeps beside its outputs, so that its next run repeats only the cases that changed."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from gatebench.core.files import read_json, write_json
from gatebench.core.fingerprint import digest
from gatebench.core.machine import describe_hardware
from gatebench.core.record import Record
from gatebench.measure.cases import Case
from gatebench.measure.orders import GateOrder, MeasureOrder

Kept = TypeVar("Kept", bound=Record)


class Shelf(Generic[Kept]):
    """It is no declared output, since Snakemake deletes those before a rerun."""

    def __init__(self, output: Path, kind: type[Kept], identities: Mapping[str, str]) -> None:
        """`identities` has, by label, a hash of all that bears on that part of the record."""
        self.file = shelf_file(output)
        self._identities = identities
        self.record: Kept | None = None
        # The labels for which `record` still holds.
        self.unchanged: set[str] = set()
        if identities and self.file.exists():
            stored = read_json(self.file)
            self.unchanged = {k for k, v in stored["identities"].items() if identities.get(k) == v}
            self.record = kind.model_validate(stored["record"]) if self.unchanged else None

    def put(self, record: Kept, lasting: Iterable[str]) -> None:
        """`lasting` leaves out what may go otherwise next time, such as a crash."""
        if self._identities:
            identities = {k: self._identities[k] for k in lasting if k in self._identities}
            write_json(
                self.file, {"identities": identities, "record": record.model_dump(mode="json")}
            )


def shelf_file(output: Path) -> Path:
    return output.with_name(f"{output.stem}.shelf.json")


def clear_shelf(output: Path) -> None:
    shelf_file(output).unlink(missing_ok=True)


def identities_of(order: GateOrder | MeasureOrder, cases: Iterable[Case]) -> dict[str, str]:
    fixture = order.target.fixture.read_text(encoding="utf-8")
    around = digest(order.model_dump(mode="json", exclude={"cases"}), fixture, describe_hardware())
    return {case.label: digest(around, case.identity) for case in cases if case.identity}
