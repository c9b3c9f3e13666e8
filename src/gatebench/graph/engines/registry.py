"""Every engine, by name. Other packages add theirs through the entry point group below."""

import sqlite3
from importlib.metadata import entry_points

from gatebench.core.errors import ConfigError, unknown
from gatebench.graph.engines.info import EngineInfo, package

ENTRY_POINT_GROUP = "gatebench.engines"

_HERE = "gatebench.graph.engines"
_PSYCOPG = package("psycopg")

BUILT_IN = {
    "duckdb": EngineInfo(f"{_HERE}.duckdb:DuckDb", package("duckdb")),
    "sqlite": EngineInfo(f"{_HERE}.sqlite:Sqlite", lambda: f"sqlite {sqlite3.sqlite_version}"),
    "ladybug": EngineInfo(f"{_HERE}.ladybug:Ladybug", package("ladybug")),
    "cte": EngineInfo(f"{_HERE}.postgres:OnPostgres", _PSYCOPG, "postgres"),
}


def engine_names() -> list[str]:
    return [*BUILT_IN, *sorted(entry_points(group=ENTRY_POINT_GROUP).names - BUILT_IN.keys())]


def engine_info(name: str) -> EngineInfo:
    if name in BUILT_IN:
        return BUILT_IN[name]
    for plugin in entry_points(group=ENTRY_POINT_GROUP, name=name):
        info = plugin.load()
        if not isinstance(info, EngineInfo):
            raise ConfigError(f"the entry point {plugin.value} must be an EngineInfo")
        return info
    raise ConfigError(f"config.graph.systems: {unknown('engine', name, engine_names())}")
