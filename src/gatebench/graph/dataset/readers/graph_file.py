"""Turn a user's file into a graph."""

from dataclasses import dataclass, replace

import numpy as np

from gatebench.config.graph import MAX_NODES, Dataset
from gatebench.core.errors import GatebenchError
from gatebench.graph.dataset.readers import columns, parquet, text
from gatebench.graph.dataset.readers.edge_list import EdgeList
from gatebench.graph.dataset.readers.layout import is_integer
from gatebench.graph.dataset.readers.source import Source, locate
from gatebench.graph.dataset.records import Reading
from gatebench.graph.model import Graph


@dataclass(frozen=True)
class GraphFile:
    graph: Graph
    reading: Reading


def read_graph(dataset: Dataset) -> GraphFile:
    source = locate(dataset)
    try:
        edges = _read_edges(source, dataset)
        names = _all_names(source, edges, dataset)
    except GatebenchError as error:
        raise GatebenchError(f"{source.edges} (dataset {dataset.name}): {error}") from None

    # Numbering by sorted id makes the fixture independent of the order of rows.
    numeric = all(map(is_integer, names))
    names.sort(key=lambda name: (int(name) if numeric else 0, name))
    number = {name: position for position, name in enumerate(names)}
    renumbered = np.fromiter(map(number.__getitem__, edges.names), np.int64, len(edges.names))
    src, dst = renumbered[edges.src], renumbered[edges.dst]
    if not source.directed:
        between_two = src != dst
        src, dst = np.append(src, dst[between_two]), np.append(dst, src[between_two])
    reading = Reading(
        file=str(dataset.file),
        directed=source.directed,
        rows=len(edges.src),
        columns=list(edges.columns or []),
        title_lines=edges.title_lines + dataset.skip_lines,
        comment_lines=edges.comment_lines,
    )
    return GraphFile(Graph.build(names, src, dst), reading)


def _read_edges(source: Source, dataset: Dataset) -> EdgeList:
    if source.graphalytics and dataset.header is None:
        dataset = dataset.model_copy(update={"header": False})
    reader = parquet if source.edges.suffix.lower() in (".parquet", ".pq") else text
    edges: EdgeList = reader.read_edges(source.edges, dataset)
    if not len(edges.src):
        raise GatebenchError("it holds no edges")
    if source.stated_edges not in (None, len(edges.src)):
        raise GatebenchError(
            f"it has {len(edges.src):,} edges, but {source.properties} says {source.stated_edges:,}"
        )
    prefixes = columns.id_prefixes(edges.columns) if edges.columns else None
    return _kinds_apart(edges, *prefixes) if prefixes else edges


def _kinds_apart(edges: EdgeList, source_prefix: str, target_prefix: str) -> EdgeList:
    sources, src = np.unique(edges.src, return_inverse=True)
    targets, dst = np.unique(edges.dst, return_inverse=True)
    if len(sources) + len(targets) > MAX_NODES:
        raise GatebenchError(f"it is past the limit of {MAX_NODES:,} nodes")
    names = [source_prefix + edges.names[number] for number in sources]
    names += [target_prefix + edges.names[number] for number in targets]
    return replace(edges, names=names, src=src, dst=dst + len(sources))


def _all_names(source: Source, edges: EdgeList, dataset: Dataset) -> list[str]:
    """A vertex file adds the nodes that have no edge."""
    if source.vertices is None:
        return list(edges.names)
    listed = set(text.read_vertices(source.vertices, dataset))
    if stranger := next((name for name in edges.names if name not in listed), None):
        raise GatebenchError(f"an edge uses {stranger!r}, which {source.vertices} does not list")
    if source.stated_nodes not in (None, len(listed)):
        raise GatebenchError(
            f"{source.vertices} lists {len(listed):,} vertices, "
            f"but {source.properties} says {source.stated_nodes:,}"
        )
    return list(listed)
