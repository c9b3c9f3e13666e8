from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.graph.oracle import build_oracle

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    build_oracle(
        Path(snakemake.input.record), **snakemake.params.order, file=Path(snakemake.output[0])
    )
