from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.measure.stages.load import run_load
from gatebench.measure.systems.target import Target

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    run_load(Target(**snakemake.params.order), Path(snakemake.output[0]))
