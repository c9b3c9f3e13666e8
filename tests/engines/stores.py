"""A small graph in a real engine, driven as the core drives it."""

from contextlib import contextmanager
from pkgutil import resolve_name

from gatebench.config.base import ServerChoice
from gatebench.graph.dataset.generators import generate
from gatebench.graph.engines.base import Site
from gatebench.graph.engines.registry import engine_info
from gatebench.servers.access import open_server
from gatebench.servers.base import Endpoint
from support import require_server

GRAPH = generate("random", 60, 2, 1)
START = int(GRAPH.src[0])


def engine_at(name, folder, endpoint=None, settings=None):
    size = len(GRAPH.nodes), len(GRAPH.edges)
    site = Site(folder, "gatebench_test", endpoint or Endpoint(), settings or {}, *size)
    return resolve_name(engine_info(name).adapter)(site)


@contextmanager
def served(name, folder, settings=None, path=None):
    """The engine, on a server of its own if it needs one."""
    info = engine_info(name)
    if info.server is None:
        yield engine_at(name, folder, settings=settings)
        return
    require_server(info.server, info.needs)
    quick = {"fsync": False} if info.server == "postgres" else {}
    choice = ServerChoice(settings=quick | (settings or {}), path=path)
    with open_server(info.server, choice, folder, info.needs) as server:
        try:
            yield engine_at(name, folder, server.endpoint, settings)
        finally:
            server.managed.stop(grace_s=0 if info.server == "neo4j" else 10)


@contextmanager
def connected(engine, *, for_queries=False):
    engine.read_only = for_queries
    engine.connect(60)
    try:
        if for_queries:
            engine.prepare()
            engine.forbid_writes()
        yield engine
    finally:
        engine.close()


def load(engine):
    """Returns the settings, as read back afterwards."""
    engine.create()
    with connected(engine):
        engine.load(GRAPH)
        engine.mark(GRAPH.content_hash())
        return engine.settings()


def ids(engine, text):
    return sorted(row[0] for row in engine.bind(text.replace("{start}", str(START)), START)())


def reached(query):
    found, frontier = set(), {START}
    for _ in range(query.hops):
        frontier = {int(b) for a, b in zip(GRAPH.src, GRAPH.dst, strict=True) if a in frontier}
        found |= frontier
    return sorted(found - {START} if query.kind == "reach" else found)
