from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.measure.orders import ResultOrder
from gatebench.measure.stages.result import write_result

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_result(ResultOrder(**snakemake.params.order), Path(snakemake.output[0]))
