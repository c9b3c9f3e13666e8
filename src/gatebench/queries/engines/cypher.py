"""The Cypher that Neo4j and Ladybug share. Each has its own way to quote a name."""

from collections.abc import Callable

from gatebench.queries.data.schema import Fixture, Table
from gatebench.queries.engines.layout import ends_of, key_at


def every_row(
    table: Table, fixture: Fixture, quoted: Callable[[str], str]
) -> tuple[str, list[str]]:
    """A MATCH of a table's rows, and an expression for each column. An end gives its node's key."""
    values = {column.name: f"x.{quoted(column.name)}" for column in table.columns}
    pattern = f"(x:{quoted(table.name)})"
    if ends := ends_of(table):
        source, target = (quoted(end.table) for end in ends)
        pattern = f"(a:{source})-[x:{quoted(table.name)}]->(b:{target})"
        for node, end in zip("ab", ends, strict=True):
            values[end.column] = f"{node}.{quoted(key_at(end, fixture))}"
    return f"MATCH {pattern}", list(values.values())
