"""What the fixture stage records."""

from gatebench.core.record import Record


class Reading(Record):
    """What was made of a user's file, so that the report can show it."""

    file: str
    directed: bool
    rows: int
    columns: list[str]
    title_lines: int
    comment_lines: int


class Fixture(Record):
    """Lies beside `nodes.parquet` and `edges.parquet`."""

    format_version: int = 1
    shape: str
    nodes: int
    edges: int
    content_hash: str
    degree: float | None = None
    seed: int | None = None
    reading: Reading | None = None
