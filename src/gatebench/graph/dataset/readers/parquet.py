"""Edge lists in Parquet."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gatebench.config.graph import MAX_EDGES, MAX_NODES, Dataset
from gatebench.core.errors import GatebenchError, one_line
from gatebench.graph.dataset.readers import columns
from gatebench.graph.dataset.readers.edge_list import MAX_ID_LENGTH, EdgeList


def read_edges(file: Path, dataset: Dataset) -> EdgeList:
    try:
        stored = pq.ParquetFile(file)
        if stored.metadata.num_rows > MAX_EDGES:
            raise GatebenchError(f"it is past the limit of {MAX_EDGES:,} edges")
        header = [name for name in stored.schema_arrow.names if not name.startswith("__index")]
        positions = columns.choose(header, len(header), dataset)
        chosen = [header[position] for position in positions]
        table = stored.read(list(dict.fromkeys(chosen)))
    except (pa.ArrowException, OSError) as error:
        raise GatebenchError(f"it is not a readable Parquet file: {one_line(error)}") from None
    # A name can occur twice, as `Person.id` does in LDBC SNB.
    places = [
        table.schema.get_all_field_indices(header[p])[header[:p].count(header[p])]
        for p in positions
    ]
    src, dst = (_ids(table.column(place), table.column_names[place]) for place in places)
    names = pc.unique(pa.chunked_array(src.chunks + dst.chunks, pa.string()))
    if len(names) > MAX_NODES:
        raise GatebenchError(f"it is past the limit of {MAX_NODES:,} nodes")
    if any(not 0 < len(name) <= MAX_ID_LENGTH or "\0" in name for name in names.to_pylist()):
        raise GatebenchError(f"an id is empty, has a NUL or has over {MAX_ID_LENGTH} characters")
    ends = [pc.index_in(column, names).to_numpy() for column in (src, dst)]
    return EdgeList(names.to_pylist(), ends[0], ends[1], chosen)


def _ids(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    if column.null_count:
        raise GatebenchError(f"column {name!r} is empty in {column.null_count:,} rows")
    try:
        # pandas stores whole numbers as floats at times. Beyond 2**53 they have lost digits.
        if pa.types.is_floating(column.type):
            column = column.cast(pa.int64())
            column.cast(pa.float64())
        return column.cast(pa.string())
    except pa.ArrowException:
        raise GatebenchError(f"column {name!r} must hold exact whole numbers or text") from None
