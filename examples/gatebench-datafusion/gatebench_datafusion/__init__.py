"""Imported whenever the Snakefile is read, so the engine itself stays out of it."""

from gatebench.graph.engines.info import EngineInfo, package

ENGINE = EngineInfo("gatebench_datafusion.adapter:DataFusion", library=package("datafusion"))
QUERY_ENGINE = EngineInfo("gatebench_datafusion.queries:DataFusion", library=package("datafusion"))
