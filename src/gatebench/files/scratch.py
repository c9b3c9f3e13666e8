"""A DuckDB for work on files: in bounded memory, and with nothing downloaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import duckdb


@contextmanager
def scratch_database() -> Iterator[duckdb.DuckDBPyConnection]:
    with (
        TemporaryDirectory(prefix="gatebench-") as spill,
        duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "memory_limit": "600MB",
                "temp_directory": spill,
                "threads": 2,
            }
        ) as database,
    ):
        database.execute("SET enable_progress_bar = false")
        yield database
