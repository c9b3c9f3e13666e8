from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.graph.dataset.fixture import build_fixture
from gatebench.graph.orders import FixtureOrder

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    order = FixtureOrder(**snakemake.params.order)
    build_fixture(order.dataset, order.seed, Path(snakemake.output[0]))
