from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.core.job import logged
from gatebench.queries.fixture import build_fixture
from gatebench.queries.orders import FixtureOrder

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    order, record = (
        FixtureOrder(**snakemake.params.order),
        Path(snakemake.output[0], "fixture.json"),
    )
    build_fixture(order.tables, snakemake.params.places, order.graph, record)
