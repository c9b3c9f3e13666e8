"""Reading a snapshot in PostgreSQL."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from typing import Literal

import psycopg

from gatebench.tables.access import Access
from gatebench.tables.backends.dialect import identifier, literal
from gatebench.tables.backends.session import BATCH_ROWS, Rows, Session
from gatebench.tables.failures import CommandError, ErrorKind, timed_out

# No privilege, a write in a read-only transaction, and bad syntax.
_KINDS: dict[str | None, ErrorKind] = {"42501": "refused", "25006": "refused", "42601": "usage"}


class PostgresSession(Session):
    def __init__(self, access: Access) -> None:
        super().__init__(access)
        try:
            self._connection = psycopg.connect(
                host=access.host,
                port=access.port,
                user=access.user,
                password=access.password,
                dbname=access.location,
                # PGOPTIONS must not tune what the report does not disclose.
                options="",
                connect_timeout=10,
                client_encoding="UTF8",
                autocommit=True,
                prepare_threshold=None,
                **access.settings,
            )
        except psycopg.Error as error:
            raise CommandError("connection", f"cannot reach the database: {error}") from None

    def classify(self, statement: str) -> Literal["read", "insert"]:
        # Late, because `fs` needs no parser, and should not be timed importing one.
        from gatebench.tables.backends.statements import classify_postgres

        return classify_postgres(statement)

    @contextmanager
    def query(self, statement: str, deadline: float) -> Iterator[Rows]:
        with self._transaction("READ ONLY", deadline), self._connection.cursor() as cursor:
            # `stream` uses the extended protocol, in which the server takes only one statement.
            rows = cursor.stream(statement, size=BATCH_ROWS)
            with closing(rows):  # type: ignore[type-var]
                batches = iter(lambda: list(islice(rows, BATCH_ROWS)), [])
                first = list(islice(batches, 1))
                names = [c.name for c in cursor.description or ()] if first else self._last_names()
                yield Rows(names, chain(first, batches))

    def write(self, statement: str, deadline: float) -> None:
        with self._transaction("READ WRITE", deadline):
            self._connection.execute(statement)
            self._connection.commit()

    def stored_types(self, table: str) -> list[tuple[str, str]]:
        rows = self.fetch(
            "SELECT attname, typname FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid "
            f"WHERE attrelid = {literal(identifier(table))}::regclass AND attnum > 0 "
            "ORDER BY attnum"
        )
        return [(name, kind) for name, kind in rows]

    def close(self) -> None:
        self._connection.close()

    def _last_names(self) -> list[str]:
        """The driver does not describe a stream that had no rows."""
        described = self._connection.pgconn.describe_prepared(b"")
        return [(described.fname(place) or b"").decode() for place in range(described.nfields)]

    @contextmanager
    def _transaction(self, mode: str, deadline: float) -> Iterator[None]:
        """Rolled back unless the block commits, so that no command leaves a setting behind."""
        limit_ms = max(1, int((deadline - time.monotonic()) * 1000))
        try:
            self._connection.execute(f"BEGIN {mode}; SET LOCAL statement_timeout = {limit_ms}")
            yield
        except psycopg.errors.QueryCanceled:
            raise timed_out() from None
        except psycopg.Error as error:
            kind = "connection" if self._connection.closed else _KINDS.get(error.sqlstate, "failed")
            raise CommandError(kind, str(error)) from None
        finally:
            with suppress(psycopg.Error):
                self._connection.rollback()
