"""Lines that start with `#` or `%` but may say more than a comment does."""

import re
from collections.abc import Sequence
from pathlib import Path

from gatebench.config.graph import Dataset
from gatebench.core.errors import GatebenchError
from gatebench.graph.dataset.readers.layout import COMMENT_MARKS, Comment, Layout, is_whole, parse

_is_note = re.compile(rf"\s*[{COMMENT_MARKS}]+\s|[\W_]*$").match


class EdgeWatch:
    """Sees every comment, and refuses one that could be an edge, such as `#N/A,3`."""

    def __init__(self, found: Layout) -> None:
        self._found = found
        self._first_in_words: Comment | None = None

    def see(self, comment: Comment) -> None:
        found = self._found
        if comment.number <= found.header_comment or comment.lines_above < found.top_lines:
            return
        cells = [
            cell.strip() for cell in next(parse([comment.text], found.delimiter, strict=False))
        ]
        bare_mark = found.delimiter != " " and not cells[0].strip(COMMENT_MARKS)
        if _is_note(comment.text) and not (bare_mark and any(cells[1:])):
            return
        if len(cells) <= max(found.columns) or any(cells[found.width :]):
            return
        # Words can fall into as many columns by chance: `#exported today`, or `#u,v` on top.
        by_chance = found.delimiter == " " or comment.lines_above == 0
        ends = [cells[column] for column in found.columns]
        has_id = any(map(is_whole, ends)) or all(end.startswith("#") for end in ends)
        if not by_chance or (has_id and not cells[0].endswith(":")):
            raise _doubt(comment, "an edge")
        self._first_in_words = self._first_in_words or comment

    def ids_are_words(self) -> None:
        if self._first_in_words:
            raise _doubt(self._first_in_words, "an edge")


def refuse_vertex(comment: Comment) -> None:
    if len(comment.text.split()) == 1 and not _is_note(comment.text):
        raise _doubt(comment, "a vertex of the vertex file")


def _doubt(comment: Comment, what: str) -> GatebenchError:
    return GatebenchError(
        f"is line {comment.number}, {comment.text.strip()[:60]!r}, a comment or {what}? "
        "Set `comments: true` or `comments: false`."
    )


def refuse_matrix_market(
    file: Path, top: Sequence[Comment], size_line: int, dataset: Dataset
) -> None:
    """Its first line that is no comment gives the matrix's size, and looks just like an edge."""
    banner = top[0].text.lower().lstrip("% \t").split() if top else []
    if banner[:1] != ["matrixmarket"] and ".mtx" not in map(str.lower, file.suffixes):
        return
    if "array" in banner:
        raise GatebenchError("it is a dense MatrixMarket array; save it in coordinate format")
    settings = []
    if dataset.skip_lines < size_line:
        settings.append(f"line {size_line} is its size, not an edge: set `skip_lines: {size_line}`")
    if dataset.directed and {"symmetric", "skew-symmetric", "hermitian"}.intersection(banner):
        settings.append("it lists each pair only once: set `directed: false`")
    if settings:
        raise GatebenchError(f"it is a MatrixMarket file, so {'; '.join(settings)}")
