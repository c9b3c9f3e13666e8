from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.measure.orders import RecheckOrder
from gatebench.measure.regression.recheck import run_recheck

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    run_recheck(RecheckOrder(**snakemake.params.order), Path(snakemake.output[0]))
