from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.config.graph import Sampling
from gatebench.core.job import logged
from gatebench.graph.measure import run_measure
from gatebench.graph.queries import Query
from gatebench.graph.target import Target

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

order = snakemake.params.order
with logged(snakemake.log[0]):
    run_measure(
        Target(**order["target"]),
        [Query(**query) for query in order["queries"]],
        Sampling(**order["sampling"]),
        order["query_timeout_s"],
        Path(snakemake.input.oracle),
        Path(snakemake.input.gate),
        Path(snakemake.output.receipt),
    )
