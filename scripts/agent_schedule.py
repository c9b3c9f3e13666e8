from pathlib import Path
from typing import TYPE_CHECKING

from gatebench.agent.schedule import write_plan
from gatebench.agent.scoring import score
from gatebench.config.agent import AgentConfig
from gatebench.config.tables import TablesConfig
from gatebench.core.job import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

params = snakemake.params
with logged(snakemake.log[0]):
    agent, tables = AgentConfig(**params.agent), TablesConfig(**params.tables)
    write_plan(params.seed, agent, tables, score, Path(snakemake.output[0]))
