"""What a plug-in's entry point needs."""

from gatebench.measure.systems.registry import EngineInfo, package

__all__ = ["EngineInfo", "package"]
