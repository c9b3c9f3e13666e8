"""`tee -a`: CSV rows as one INSERT."""

from gatebench.core.errors import unknown
from gatebench.tables.backends.dialect import identifier, identifiers, values_list
from gatebench.tables.failures import CommandError
from gatebench.tables.interfaces.arm import check_text
from gatebench.tables.interfaces.parsing import read_output, typed
from gatebench.tables.schema import TableSchema


def insert_statement(table: TableSchema, text: str) -> str:
    """The header names the columns. One bad row refuses them all."""
    try:
        names, cells = read_output(text, "csv")
        if not cells:
            raise ValueError("expected a header and at least one row on standard input")
        for name in names:
            if name not in table.names:
                raise ValueError(unknown("column", name, table.names))
        kinds = [table.type_of(name) for name in names]
        rows = [list(map(typed, row, kinds)) for row in cells]
        if table.time not in names or any(row[names.index(table.time)] is None for row in rows):
            raise ValueError(f"every row needs its {table.time}")
    except ValueError as error:
        raise CommandError("usage", f"tee: {error}") from None
    check_text(text)
    return f"INSERT INTO {identifier(table.name)} ({identifiers(names)}) {values_list(rows)}"
