from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.config.graph import Dataset
from gatebench.core.job import logged
from gatebench.graph.fixture import build_fixture

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

order = snakemake.params.order
with logged(snakemake.log[0]):
    build_fixture(Dataset(**order["dataset"]), order["seed"], Path(snakemake.output.record))
