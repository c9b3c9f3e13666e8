"""`fs` commands as SQL. Every filter, limit and aggregate is the database's work."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from gatebench.core.errors import unknown
from gatebench.tables.backends.dialect import Dialect, identifier, identifiers, literal, ordering
from gatebench.tables.backends.session import Row
from gatebench.tables.failures import CommandError
from gatebench.tables.interfaces.fs_syntax import TagFilter
from gatebench.tables.schema import TableSchema

COUNT_NAMES = (
    *("column_name", "row_count", "entity_count", "non_null_count", "null_count"),
    *("first_time", "last_time"),
)
STATS_NAMES = (
    *("field", "non_null_count", "null_count"),
    *("min", "max", "first", "last", "sum", "mean"),
)


class Query(NamedTuple):
    statement: str
    names: Sequence[str]
    # Aggregates come back side by side, from one scan. This lays a row of them out as several.
    unfold: Callable[[Row], Iterable[Row]] | None = None


class Translator:
    def __init__(self, dialect: Dialect, table: TableSchema, arguments: Namespace) -> None:
        self._dialect = dialect
        self._table = table
        self._arguments = arguments
        for field in arguments.fields:
            self._require("field", field, table.fields)
        self._fields = list(dict.fromkeys(arguments.fields)) or table.fields

    def rows(self, *, from_end: bool) -> Query:
        table = self._table
        names = [table.time, *table.tags, *self._fields]
        if not from_end:
            return Query(f"SELECT {identifiers(names)} FROM {self._window()}", names)
        needed = identifiers(dict.fromkeys([*names, *table.order]))
        last = f"(SELECT {needed} FROM {self._window(reverse=True)}) AS last_rows"
        return Query(f"SELECT {identifiers(names)} FROM {last} ORDER BY {ordering(table)}", names)

    def count(self) -> Query:
        table, time = self._table, identifier(self._table.time)
        columns = self._fields if self._arguments.fields else table.names
        each = [f"count({identifier(name)}) AS n{i}" for i, name in enumerate(columns)]
        per_entity = (
            f"SELECT count(*) AS n, min({time}) AS t0, max({time}) AS t1, {', '.join(each)} "
            f"FROM {self._source()}{self._by_tags('GROUP')}"
        )
        totals = ", ".join(f"sum(n{i})" for i in range(len(columns)))

        def unfold(row: Row) -> Iterable[Row]:
            entities, first, last, *sums = row
            rows, *present = (int(total or 0) for total in sums)
            for name, filled in zip(columns, present, strict=True):
                yield name, rows, entities, filled, rows - filled, first, last

        statement = f"SELECT count(t0), min(t0), max(t1), sum(n), {totals} FROM ({per_entity}) AS e"
        return Query(statement, COUNT_NAMES, unfold)

    def stats(self) -> Query:
        table, tags = self._table, self._table.tags
        aggregates = [aggregate for field in self._fields for aggregate in self._summary(field)]
        selected = ", ".join([*map(identifier, tags), "count(*)", *aggregates])

        def unfold(row: Row) -> Iterable[Row]:
            entity, (rows, *rest) = row[: len(tags)], row[len(tags) :]
            cells = iter(rest)
            for field in self._fields if rows else ():
                kind = table.type_of(field)
                filled, low, high, first, last = islice(cells, 5)
                total, mean = (None, None) if kind == "STRING" else islice(cells, 2)
                if filled and kind == "BOOLEAN":
                    low, high, first, last = map(bool, (low, high, first, last))
                if total is not None and mean is not None:
                    total, mean = (float if kind == "DOUBLE" else int)(total), float(mean)
                yield *entity, field, filled, rows - filled, low, high, first, last, total, mean

        grouping = self._by_tags("GROUP") + self._by_tags("ORDER")
        return Query(
            f"SELECT {selected} FROM {self._source()}{grouping}", [*tags, *STATS_NAMES], unfold
        )

    def _summary(self, field: str) -> list[str]:
        """A boolean counts as 0 or 1, so its sum is how many are true. Strings have no sum."""
        kind, name = self._table.type_of(field), identifier(field)
        value = f"CASE WHEN {name} THEN 1 WHEN NOT {name} THEN 0 END" if kind == "BOOLEAN" else name
        extremes = self._dialect.extremes(self._table, field, value, of_subquery=self._is_cut())
        sums = [] if kind == "STRING" else [f"sum({value})", f"avg({value})"]
        return [f"count({name})", *extremes, *sums]

    def _by_tags(self, verb: str) -> str:
        return f" {verb} BY {identifiers(self._table.tags)}" if self._table.tags else ""

    def _source(self) -> str:
        """The rows that an aggregate covers: those that `cat` would print."""
        return f"(SELECT * FROM {self._window()}) AS chosen" if self._is_cut() else self._filtered()

    def _is_cut(self) -> bool:
        return self._arguments.limit is not None or bool(self._arguments.offset)

    def _window(self, *, reverse: bool = False) -> str:
        limit, offset = self._arguments.limit, self._arguments.offset
        return (
            f"{self._filtered()} ORDER BY {ordering(self._table, reverse=reverse)}"
            + (f" LIMIT {limit}" if limit else "")
            + (f" OFFSET {offset}" if offset else "")
        )

    def _filtered(self) -> str:
        arguments, time = self._arguments, identifier(self._table.time)
        bounds = ((">=", arguments.start), ("<=", arguments.end))
        if arguments.start == arguments.end:
            bounds = (("=", arguments.start), ("=", None))
        conditions = [f"{time} {sign} {bound}" for sign, bound in bounds if bound is not None]
        if arguments.filters:
            joint = " AND " if arguments.tag_match == "all" else " OR "
            conditions.append(f"({joint.join(map(self._condition, arguments.filters))})")
        if arguments.limit == 0:  # IoTDB 2.0.1-beta takes LIMIT 0 for no limit, or fails.
            conditions.append("1 = 0")
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        return identifier(self._table.name) + where

    def _condition(self, wanted: TagFilter) -> str:
        self._require("tag", wanted.tag, self._table.tags)
        tag = identifier(wanted.tag)
        if wanted.value is None:
            return f"{tag} IS {'NULL' if wanted.operator == 'is-null' else 'NOT NULL'}"
        if wanted.operator == "regexp":
            return self._dialect.matches(wanted.tag, wanted.value)
        return f"{tag} {'=' if wanted.operator == 'eq' else '<>'} {literal(wanted.value)}"

    def _require(self, kind: str, name: str, known: list[str]) -> None:
        if name not in known:
            problem = unknown(kind, name, known) if known else f"there is no {kind}"
            raise CommandError("not_found", f"{self._table.name}: {problem}")
