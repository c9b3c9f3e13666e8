"""A user's Cypher as the SQL that Apache AGE runs, which must declare each column returned."""

from itertools import count

from gatebench.core.errors import GatebenchError
from gatebench.engines.tokens import Token, parameter_names, tokens_of
from gatebench.queries.engines.layout import identifier

_AFTER_THE_ITEMS = ("ORDER", "SKIP", "LIMIT", "UNION", ";")
# PostgreSQL cuts a longer name short, which could make two alike.
_NAME_BYTES = 63


def is_sql(text: str) -> bool:
    openings = (tokens_of(text, language)[:1] for language in ("sql", "cypher"))
    return any(token.code == "SELECT" for opening in openings for token in opening)


def in_sql(cypher: str, graph: str) -> str:
    """Its parameters arrive as one map, $1."""
    tags = (f"${'q' * length}$" for length in count())
    tag = next(tag for tag in tags if tag not in cypher)
    parameters = ", $1" if parameter_names(cypher, "cypher") else ""
    columns = ", ".join(f"{identifier(name)} agtype" for name in _column_names(cypher))
    name = "'" + graph.replace("'", "''") + "'"
    return f"SELECT * FROM cypher({name}, {tag}\n{cypher}\n{tag}{parameters}) AS ({columns})"


def _column_names(cypher: str) -> list[str]:
    names: list[str] = []
    for place, item in enumerate(_returned_items(tokens_of(cypher, "cypher")), 1):
        if item and item[0].code == "*":
            raise GatebenchError("Apache AGE must be told each column: name them, for RETURN *")
        if len(item) > 2 and item[-2].code == "AS":
            name = item[-1].text.strip("`")
        else:
            name = cypher[item[0].start : item[-1].end] if item else ""
        is_usable = 0 < len(name.encode()) <= _NAME_BYTES and name not in names
        names.append(name if is_usable else f"column {place}")
    return names


def _returned_items(tokens: list[Token]) -> list[list[Token]]:
    """Of the first RETURN outside any brackets. With none, AGE wants one column."""
    items: list[list[Token]] = []
    for place, token in enumerate(tokens):
        # A property, a label or an alias may be spelt like a keyword.
        is_name = place > 0 and tokens[place - 1].code in (".", ":", "AS")
        keyword = token.code if token.depth == 0 and not is_name else ""
        if not items:
            items = [[]] if keyword == "RETURN" else []
        elif keyword in _AFTER_THE_ITEMS:
            break
        elif token.depth == 0 and token.code == ",":
            items.append([])
        elif keyword != "DISTINCT":
            items[-1].append(token)
    return items or [[]]
