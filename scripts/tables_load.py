from typing import TYPE_CHECKING

from gatebench.config.tables import BackendChoice
from gatebench.core.job import logged
from gatebench.tables.loading import load_snapshot

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    choice = BackendChoice(**snakemake.params.choice)
    load_snapshot(snakemake.wildcards.snapshot, choice, snakemake.params.generation)
