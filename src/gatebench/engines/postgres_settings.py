"""Reading settings back from PostgreSQL."""

import psycopg

from gatebench.config.base import Settings
from gatebench.core.errors import one_line
from gatebench.engines.settings import not_in_force
from gatebench.servers.base import setting_text
from gatebench.servers.postgres_databases import Session

# An extension declares its settings when its library is loaded. Until then, any `a.b` is accepted.
# Validating one function of each library loads it, which LOAD does only for a superuser.
_LOAD_LIBRARIES = """\
SELECT fmgr_c_validator(min(p.oid)) FROM pg_proc AS p
JOIN pg_language AS l ON l.oid = prolang
JOIN pg_depend ON classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e'
WHERE lanname = 'c' GROUP BY probin"""

_SOURCES = "SELECT lower(name), source FROM pg_settings"


def by_usual_name(settings: Settings) -> Settings:
    """The server ignores case, and on its command line takes a dash for an underscore."""
    return {name.lower().replace("-", "_"): value for name, value in settings.items()}


def read_settings(db: Session, disclosed: list[str], own: Settings, chosen: Settings) -> Settings:
    """The value of each. Those of gatebench's `own` and the user's `chosen` must be as asked."""
    if any("." in name for name in own | chosen):
        db.execute(_LOAD_LIBRARIES)
    sources: dict[str, str] = dict(db.execute(_SOURCES).fetchall())
    in_force: Settings = {name: _current(db, name) for name in disclosed}
    for name, asked in (own | chosen).items():
        if "." in name and name not in sources:
            if name not in chosen:  # This version of the extension does without it.
                continue
            raise not_in_force("PostgreSQL", name, asked, "has loaded no extension that knows it")
        in_force[name] = found = _current(db, name)
        # The server has checked what it was started with. It overrides a -1 with its own choice.
        is_from_start = sources.get(name) in ("command line", "override")
        is_as_asked = is_from_start or found == setting_text(asked)
        if not is_as_asked and found != _as_postgres_reads(db, name, asked):
            raise not_in_force("PostgreSQL", name, asked, f"runs with {found}")
    return in_force


def _current(db: Session, name: str) -> str:
    return str(db.execute("SELECT current_setting($1)", [name]).fetchall()[0][0])


def _as_postgres_reads(db: Session, name: str, asked: bool | int | float | str) -> str:
    """Such as 64MB for 65536. The change ends with the statement."""
    try:
        reply = db.execute("SELECT set_config($1, $2, true)", [name, setting_text(asked)])
    except (
        psycopg.DataError,
        psycopg.ProgrammingError,
        psycopg.errors.CantChangeRuntimeParam,
    ) as error:
        raise not_in_force("PostgreSQL", name, asked, f"says: {one_line(error)}") from None
    return str(reply.fetchall()[0][0])
