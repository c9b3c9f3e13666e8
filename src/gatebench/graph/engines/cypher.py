"""What Cypher engines share."""

import re

from gatebench.core.errors import GatebenchError
from gatebench.graph.engines.base import Wording

_LAST_RETURN = re.compile(r"(.*)\bRETURN\b(.*?)(?:\s+AS\s+\w+)?\s*", re.DOTALL | re.IGNORECASE)


def returning(match: str, value: str, *, distinct: bool = False) -> Wording:
    """The pair of statements that return `value` from `match`, and count it."""
    returned = f"DISTINCT {value}" if distinct else value
    return Wording(f"{match}\nRETURN {returned}", f"{match}\nRETURN count({returned})")


def counting(ids: str) -> str:
    """Count the rows of a query, in dialects that have no subqueries."""
    parts = _LAST_RETURN.fullmatch(ids)
    if parts is None:
        raise GatebenchError("the query must end in a RETURN of one value")
    return f"{parts[1]}WITH{parts[2]} AS answer\nRETURN count(*)"
