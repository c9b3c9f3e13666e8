from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.graph.gate import run_gate
from gatebench.graph.queries import Query
from gatebench.graph.target import Target

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

order = snakemake.params.order
with logged(snakemake.log[0]):
    run_gate(
        Target(**order["target"]),
        [Query(**query) for query in order["queries"]],
        order["query_timeout_s"],
        Path(snakemake.input.oracle),
        Path(snakemake.input.load),
        Path(snakemake.output.receipt),
    )
