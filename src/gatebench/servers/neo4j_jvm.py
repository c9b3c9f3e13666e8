"""The JVM of a managed Neo4j. gatebench starts it, in place of Neo4j's own launcher."""

import re
import shlex
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gatebench.config.base import Settings
from gatebench.servers import maven
from gatebench.servers.base import Unavailable

HEAP = "server.memory.heap.max_size"
_INITIAL_HEAP = "server.memory.heap.initial_size"
_ADDITIONAL = "server.jvm.additional"
# Only the launcher acts on these. The server lists them as set all the same.
_FOR_THE_LAUNCHER = ("server.logs.gc.", "server.directories.lib", "server.windows_service_name")

# In the calendar releases, and in Neo4j 5.
_MAIN_CLASSES = ("org.neo4j.server.Neo4jCommunity", "org.neo4j.server.CommunityEntryPoint")
# A class file's version is this much above the least Java that runs it.
_CLASS_VERSION_OFFSET = 44

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([kmgt]?)(?:i?b)?", re.IGNORECASE)
_COLLECTOR = re.compile(r"-XX:\+Use(G1|Parallel|Serial|Shenandoah|Z|Epsilon)GC")
_HEAP_OPTIONS = ("-Xms", "-Xmx")

# The options of Neo4j's own distribution that affect how a query runs.
_STOCK_OPTIONS = (
    "-XX:+UseG1GC",
    "-XX:-OmitStackTraceInFastThrow",
    "-XX:+UnlockExperimentalVMOptions",
    "-XX:+TrustFinalNonStaticFields",
    "-XX:+DisableExplicitGC",
    "-Djdk.nio.maxCachedBufferSize=1024",
    "-Dio.netty.tryReflectionSetAccessible=true",
    "-Dfile.encoding=UTF-8",
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--add-opens=java.base/java.io=ALL-UNNAMED",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
)


class Launch(NamedTuple):
    java: Path
    main_class: str


def launch_of(home: Path) -> Launch:
    """Read from the release's own jar, since both have changed between releases."""
    for jar in sorted(home.glob("lib/neo4j-[0-9]*.jar")):
        # Before 5, the settings that keep a server private had other names.
        if re.match(r"neo4j-[1-4]\.", jar.name):
            continue
        for main_class in _MAIN_CLASSES:
            with suppress(KeyError, zipfile.BadZipFile), zipfile.ZipFile(jar) as classes:
                compiled = classes.read(f"{main_class.replace('.', '/')}.class")
                least = int.from_bytes(compiled[6:8]) - _CLASS_VERSION_OFFSET
                return Launch(maven.find_java(least, f"the Neo4j at {home}"), main_class)
    raise Unavailable(
        f"gatebench cannot start the Neo4j at {home}: it starts 5.26 and the calendar releases. "
        "Run `gatebench install neo4j`, or start it yourself and use `server: external`."
    )


def options(settings: Settings) -> list[str]:
    chosen = [option for each in options_by_setting(settings).values() for option in each]
    has_collector = any(map(_COLLECTOR.fullmatch, chosen))
    stock = [o for o in _STOCK_OPTIONS if not (has_collector and _COLLECTOR.fullmatch(o))]
    return stock + chosen


def options_by_setting(settings: Settings) -> dict[str, list[str]]:
    """What each setting that is meant for the JVM comes to. Raises Unavailable."""
    for name in settings:
        if name.startswith(_FOR_THE_LAUNCHER):
            raise Unavailable(
                f"`{name}` is for Neo4j's launcher, which a managed server runs without. "
                f"Remove it from `settings`; options of the JVM go in `{_ADDITIONAL}`."
            )
    try:
        additional = shlex.split(str(settings.get(_ADDITIONAL, "")))
    except ValueError as error:
        raise Unavailable(f"cannot read `{_ADDITIONAL}`: {error}") from None
    if any(option.startswith(_HEAP_OPTIONS) for option in additional):
        raise Unavailable(f"set the heap with `{HEAP}` and `{_INITIAL_HEAP}`, not `{_ADDITIONAL}`")
    initial = _INITIAL_HEAP if _INITIAL_HEAP in settings else HEAP
    return {
        _INITIAL_HEAP: [f"-Xms{_kibibytes(settings, initial)}k"],
        HEAP: [f"-Xmx{_kibibytes(settings, HEAP)}k"],
        _ADDITIONAL: additional,
    }


def is_in_force(option: str, arguments: list[str]) -> bool:
    """Among a running JVM's `arguments`, where a later heap size, as from _JAVA_OPTIONS, wins."""
    if option.startswith(_HEAP_OPTIONS):
        return [each for each in arguments if each.startswith(option[:4])][-1:] == [option]
    # The JVM lists `--add-opens a` as `--add-opens=a`.
    return any(option in each for each in arguments)


def _kibibytes(settings: Settings, name: str) -> int:
    """Neo4j takes sizes such as 1.5GiB, which the JVM does not."""
    size = _SIZE.fullmatch(str(settings[name]).strip())
    if size is None:
        raise Unavailable(f"`{name}` must be a size such as 2g, not {settings[name]!r}")
    return int(float(size[1]) * 1024 ** ("", "k", "m", "g", "t").index(size[2].lower())) // 1024
