"""The folders and files that `fs` shows."""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from gatebench.tables.failures import CommandError


class Entry(NamedTuple):
    path: str
    type: Literal["folder", "table", "metadata"]
    table: str | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2] or "/"


class Tree:
    """`/`, the database's folder in it, and two files a table in that."""

    def __init__(self, database: str, tables: Iterable[str]) -> None:
        self._home = home = f"/{database}"
        files = [
            entry
            for table in sorted(tables)
            for entry in (
                Entry(f"{home}/{table}.csv", "table", table),
                Entry(f"{home}/{table}.meta", "metadata", table),
            )
        ]
        root, folder = Entry("/", "folder"), Entry(home, "folder")
        self._entries = {entry.path: entry for entry in (root, folder, *files)}
        self._children = {root: [folder], folder: files}

    def resolve(self, given: str) -> Entry:
        """A relative path starts in the database's folder."""
        if given in self._entries:
            return self._entries[given]
        if ".." in given.split("/"):
            raise CommandError("refused", f"{given}: `..` is not allowed in a path")
        path = "/" + "/".join(PurePosixPath(self._home, given).parts[1:])
        if path not in self._entries:
            raise CommandError("not_found", f"{given}: no such path. See `ls {self._home}`.")
        return self._entries[path]

    def walk(self, entry: Entry, levels: int | None, depth: int = 0) -> Iterator[tuple[int, Entry]]:
        yield depth, entry
        if levels is None or depth < levels:
            for child in self._children.get(entry, ()):
                yield from self.walk(child, levels, depth + 1)
