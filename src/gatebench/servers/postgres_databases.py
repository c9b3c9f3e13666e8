"""Databases on a PostgreSQL server. Only one that gatebench has marked is ever dropped."""

import secrets
from typing import Any

import psycopg
from psycopg import sql

from gatebench.core.errors import GatebenchError

Session = psycopg.Connection[tuple[Any, ...]]

_MARK = "Created by gatebench, which may drop it. Holds: "


def recreate_database(admin: Session, name: str) -> None:
    """Leave an empty, marked database. Refuses to replace one that has no mark."""
    drop_database(admin, name)
    create = "CREATE DATABASE {} TEMPLATE template0 ENCODING 'UTF8' LC_COLLATE 'C' LC_CTYPE 'C'"
    # It gets its name once it is marked. Else a kill in between would block that name for good.
    unmarked = f"gatebench_new_{secrets.token_hex(8)}"
    admin.execute(sql.SQL(create).format(sql.Identifier(unmarked)))
    record_content(admin, unmarked, "")
    rename = sql.SQL("ALTER DATABASE {} RENAME TO {}")
    admin.execute(rename.format(sql.Identifier(unmarked), sql.Identifier(name)))


def drop_database(admin: Session, name: str) -> None:
    if recorded_content(admin, name) is not None:
        admin.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name)))


def record_content(admin: Session, name: str, content: str) -> None:
    """Note in the mark what the database holds, such as a fixture's hash."""
    comment = sql.SQL("COMMENT ON DATABASE {} IS {}")
    admin.execute(comment.format(sql.Identifier(name), sql.Literal(_MARK + content)))


def recorded_content(admin: Session, name: str) -> str | None:
    """What the mark says, or None if there is no such database."""
    row = admin.execute(
        sql.SQL(
            "SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = {}"
        ).format(sql.Literal(name))
    ).fetchone()
    if row is None:
        return None
    comment: str = row[0] or ""
    if not comment.startswith(_MARK):
        raise GatebenchError(
            f"the database {name} exists and gatebench did not create it, so it is left alone. "
            "Rename it, or use another server."
        )
    return comment.removeprefix(_MARK)
