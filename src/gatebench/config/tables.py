"""The `tables` and `commands` sections."""

from typing import Literal

from pydantic import Field

from gatebench.config.base import Count, Section, ServerChoice


class TablesConfig(ServerChoice):
    backend: Literal["duckdb", "postgres", "iotdb"] = Field("duckdb", description="The database.")
    arms: list[str] = Field(["sql", "fs"], description="The interfaces to compare.")
    devices: Count = Field(4, description="Devices in a basic table.")
    points: Count = Field(1000, description="Readings per device.")


class CommandsConfig(Section):
    warmup: int = Field(2, ge=0, description="Untimed pairs before the samples.")
    repeats: Count = Field(5, description="Timed pairs per scenario.")
    include_write: bool = Field(False, description="Also time a write, into a table of its own.")
