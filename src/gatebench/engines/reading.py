"""What the text alone shows of whether a statement only reads."""

from itertools import pairwise

from gatebench.core.errors import GatebenchError
from gatebench.engines.tokens import Token, tokens_of

_OPENINGS = {
    "sql": ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "PIVOT", "UNPIVOT", "("),
    "cypher": ("MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN", "CALL", "CYPHER", "LET", "FOR"),
}


def refusal(reason: str) -> GatebenchError:
    return GatebenchError(f"a query must be one statement that only reads, but {reason}")


def tokens_of_one_query(text: str, language: str) -> list[Token]:
    """Refuses what is plainly no query. Whether a query hides a write is for the engine to say."""
    tokens = tokens_of(text, language)
    if not tokens:
        raise refusal("this is empty")
    if any(token.code == ";" for token in tokens[:-1]):
        raise refusal("this is several statements")
    if tokens[0].code not in _OPENINGS[language]:
        raise refusal(f"this starts with {tokens[0].text}")
    return tokens


def functions_called(tokens: list[Token]) -> set[str]:
    """In lower case. Any name before a bracket counts, so some are no functions."""
    return {
        name.text.strip('"`').lower()
        for name, following in pairwise(tokens)
        if name.kind in ("word", "name") and following.code == "("
    }


def with_neighbours(tokens: list[Token]) -> list[tuple[Token, Token, Token]]:
    edge = Token("symbol", "", 0, 0)
    return list(zip([edge, *tokens], tokens, [*tokens[1:], edge], strict=False))
