"""The `agent` section."""

from typing import Literal

from pydantic import Field

from gatebench.config.base import Section


class AgentConfig(Section):
    client: Literal["reference", "codex", "openai"] = Field(
        "reference", description="Who solves the tasks. `reference` is a script, not a model."
    )
