from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.graph.loading import run_load
from gatebench.graph.target import Target

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

order = snakemake.params.order
with logged(snakemake.log[0]):
    run_load(Target(**order["target"]), Path(snakemake.output.receipt))
