"""The time-series model: one TIME column, TAGs that name an entity, FIELDs for its readings."""

from dataclasses import dataclass
from typing import Literal

Category = Literal["TIME", "TAG", "FIELD"]
DataType = Literal["INT64", "DOUBLE", "BOOLEAN", "STRING"]


@dataclass(frozen=True)
class Column:
    """TIME is INT64, in milliseconds since 1970 UTC, and never null. A TAG is a STRING."""

    name: str
    type: DataType
    category: Category


@dataclass(frozen=True)
class TableSchema:
    name: str
    columns: tuple[Column, ...]
    # False if two rows share their time and all their tags.
    unique_key: bool = True

    @property
    def time(self) -> str:
        return self._named("TIME")[0]

    @property
    def tags(self) -> list[str]:
        return self._named("TAG")

    @property
    def fields(self) -> list[str]:
        return self._named("FIELD")

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def order(self) -> list[str]:
        """The columns that put the rows in one fixed order."""
        return [self.time, *self.tags, *([] if self.unique_key else self.fields)]

    def type_of(self, name: str) -> DataType:
        return next(column.type for column in self.columns if column.name == name)

    def _named(self, category: Category) -> list[str]:
        return [column.name for column in self.columns if column.category == category]
