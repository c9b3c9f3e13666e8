"""The base of records that are stored as JSON."""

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
