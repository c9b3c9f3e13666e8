"""What the fixture and oracle stages record, and the base of every stored record."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from gatebench.core.files import write_json


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls.model_validate_json(file.read_bytes())

    def write(self, file: Path, *, once: bool = False) -> None:
        write_json(file, self.model_dump(mode="json"), once=once)


class Reading(Record):
    """What was made of a user's file, so that the report can show it."""

    file: str
    directed: bool
    rows: int
    columns: list[str]
    title_lines: int
    comment_lines: int


class Fixture(Record):
    """Lies beside `nodes.parquet` and `edges.parquet`."""

    format_version: int = 1
    shape: str
    nodes: int
    edges: int
    content_hash: str
    degree: float | None = None
    seed: int | None = None
    reading: Reading | None = None
