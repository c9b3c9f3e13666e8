"""Which columns of an edge list hold the source and the target."""

import re
from collections.abc import Sequence

from gatebench.config.graph import Dataset
from gatebench.core.errors import GatebenchError, unknown

_QUALIFIER = r"(node|vertex)?(id)?"
_SOURCE = re.compile(rf"(source|src|from|start|origin){_QUALIFIER}|(node|vertex|id)(1|a)")
_TARGET = re.compile(rf"(target|tgt|dst|dest|destination|to|end){_QUALIFIER}|(node|vertex|id)(2|b)")
_ATTRIBUTE = re.compile(r"|weight|cost|distance|label|type|\w*(date|time|timestamp)")
# LDBC SNB: `Person.id`, `Person1Id` or `:START_ID(Person)`.
_ENTITY = re.compile(r"([A-Z][A-Za-z]*?)\d?(?:\.id|Id)|:(?:START|END)_ID\((\w+)\)")


def recognise(header: Sequence[str], dataset: Dataset) -> tuple[int, int] | None:
    """The two columns, if this row names them beyond doubt."""
    if isinstance(dataset.source, str) and isinstance(dataset.target, str):
        wanted = (dataset.source, dataset.target)
        pair = [[i for i, cell in enumerate(header) if _same(cell, name)] for name in wanted]
    else:
        names = [_plain(cell) for cell in header]
        roles = (_SOURCE, _TARGET)
        pair = [[i for i, name in enumerate(names) if role.fullmatch(name)] for role in roles]
        if not all(pair):
            pair = [[i] for i, cell in enumerate(header) if _ENTITY.fullmatch(cell)]
    return (pair[0][0], pair[1][0]) if list(map(len, pair)) == [1, 1] else None


def choose(header: Sequence[str] | None, width: int, dataset: Dataset) -> tuple[int, int]:
    if dataset.source is not None and dataset.target is not None:
        source, target = (_position(c, header, width) for c in (dataset.source, dataset.target))
        if source == target:
            raise GatebenchError("`source` and `target` name the same column")
        return source, target
    if header is None:
        return 0, 1
    if found := recognise(header, dataset):
        return found
    others = [i for i, cell in enumerate(header) if not _ATTRIBUTE.fullmatch(_plain(cell))]
    if len(others) != 2 and width != 2:
        raise GatebenchError(
            f"which of the columns {', '.join(map(repr, header))} hold an edge's ends? "
            "Name them in `source` and `target`."
        )
    first, second = others if len(others) == 2 else (0, 1)
    backwards = _TARGET.fullmatch(_plain(header[first])) or _SOURCE.fullmatch(
        _plain(header[second])
    )
    return (second, first) if backwards else (first, second)


def id_prefixes(header: Sequence[str] | None, columns: tuple[int, int]) -> tuple[str, str]:
    """In LDBC SNB, person 5 and post 5 are different nodes: they become `Person:5`, `Post:5`."""
    cells = [header[column] for column in columns] if header else []
    found = [_ENTITY.fullmatch(cell) for cell in cells if "." in cell or "(" in cell]
    kinds = [f"{match[1] or match[2]}:" for match in found if match]
    return (kinds[0], kinds[1]) if len(set(kinds)) == 2 else ("", "")


def _position(column: int | str, header: Sequence[str] | None, width: int) -> int:
    if isinstance(column, int):
        if column > width:
            raise GatebenchError(f"there is no column {column}: the rows have {width}")
        return column - 1
    if header is None:
        raise GatebenchError(f"there is no header to find {column!r} in; give a position from 1")
    found = [i for i, cell in enumerate(header) if _same(cell, column)]
    if len(found) > 1:
        raise GatebenchError(f"{len(found)} columns are called {column!r}; give a position from 1")
    if not found:
        raise GatebenchError(unknown("column", column, header))
    return found[0]


def _same(cell: str, name: str) -> bool:
    return cell.strip().casefold() == name.strip().casefold()


def _plain(cell: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", cell).casefold()
