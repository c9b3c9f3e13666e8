"""Whether a statement only reads, for servers that do not lend out their own parser.

This gives a refusal its reason. What protects the data is the account's lack of rights.
"""

import logging
import re
from typing import Literal

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import TokenType

from gatebench.tables.backends.session import refuse
from gatebench.tables.failures import CommandError

# It warns of each statement that it takes for an opaque command. Those are refused.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock)
# Files, settings, locks, other sessions, and SQL inside a string.
_BEYOND_THE_TABLES = re.compile(
    r"pg_(?!typeof$|sleep$|get_|size_pretty$|\w+_size$|\w+_is_visible$).*|lo_.*|lo(read|write)"
    r"|dblink.*|set_config|set(seed|val)|nextval|\w+_to_xml\w*|ts_(stat|rewrite)"
).fullmatch

_IOTDB_READS = re.compile(
    r"(SELECT|WITH|\(|DESC|DESCRIBE|SHOW (TABLES|CURRENT_TIMESTAMP))( |$)"
).match


def classify_postgres(statement: str) -> Literal["read", "insert"]:
    try:
        parsed = sqlglot.parse(statement, "postgres")
    except ParseError as error:
        place = "at line {line}, column {col}, near {highlight!r}"
        where = place.format(**error.errors[0]) if error.errors else str(error)
        raise CommandError("usage", f"syntax error {where}") from None
    except (SqlglotError, RecursionError) as error:
        raise CommandError("usage", f"cannot parse the statement: {error}") from None
    trees = [tree for tree in parsed if tree and not isinstance(tree, exp.Semicolon)]
    if len(trees) != 1:
        raise refuse(f"this is {len(trees)} statements")
    if isinstance(trees[0], exp.Insert):
        return "insert"
    if not isinstance(trees[0], exp.Query | exp.Values):
        raise refuse("this is not a query")
    for node in trees[0].walk():
        if isinstance(node, _WRITES):
            raise refuse("this query holds a write")
        if isinstance(node, exp.Anonymous) and _BEYOND_THE_TABLES(node.name.lower()):
            raise refuse(f"the function {node.name} is not allowed")
    return "read"


def classify_iotdb(statement: str) -> Literal["read", "insert"]:
    """By its tokens. Only the server has the grammar, with its `FILL` and `date_bin(1h, time)`."""
    try:
        tokens = sqlglot.tokenize(statement, "trino")
    except SqlglotError as error:
        raise CommandError("usage", f"cannot parse the statement: {error}") from None
    kinds = [token.token_type for token in tokens]
    if TokenType.SEMICOLON in kinds[:-1]:
        raise refuse("this is several statements")
    if kinds[:1] == [TokenType.INSERT]:
        return "insert"
    if not _IOTDB_READS(" ".join(" ".join(token.text for token in tokens[:2]).upper().split())):
        raise refuse("this is not a query")
    if TokenType.INTO in kinds:
        raise refuse("this query holds a write")
    return "read"
