from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.measure.orders import DuelOrder
from gatebench.measure.studies.duel import run_duel

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    run_duel(DuelOrder(**snakemake.params.order), Path(snakemake.output[0]))
