"""The `agent` section."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from gatebench.config.base import ONE_OR_MANY, Count, Name, Seconds, Section

MAX_REPEATS = 10_000

ClientName = Literal["reference", "codex", "openai"]
Repeats = Annotated[Count, Field(le=MAX_REPEATS)]
# The statuses that a trial has when it ends. Review comes after the retries.
RetryStatus = Literal[
    "infra_error",
    "task_timeout",
    "wrong_answer",
    "invalid_answer",
    "protocol_invalid",
    "tool_policy_violation",
]

_OWN_REQUEST_KEYS = ("model", "messages", "tools", "functions", "stream", "stream_options", "n")


class Retry(Section):
    statuses: Annotated[list[RetryStatus], ONE_OR_MANY] = Field(
        ["infra_error"], description="`retry_pairs` repeats a pair whose latest attempt has one."
    )
    arms: Literal["both", "failed"] = Field(
        "both", description="Repeat `both` arms, which gives a time ratio, or the `failed` one."
    )


class Prices(Section):
    input: float = Field(ge=0, description="Price of a million input tokens.")
    cached_input: float | None = Field(
        None, ge=0, description="Price of a million cached input tokens. Default: as `input`."
    )
    output: float = Field(ge=0, description="Price of a million output tokens.")
    currency: str = Field("USD", description="Shown beside each cost.")


class Budgets(Section):
    task_budget_s: Seconds = Field(180, description="Time for one trial, stream retries included.")
    call_timeout_s: Seconds = Field(30, description="Time for one tool call.")
    max_tool_calls: Count = Field(12, description="Tool calls in one trial.")


class Solver(Section):
    """Who answers. A change here starts a new experiment."""

    client: ClientName = Field(
        "reference", description="Who solves the tasks. `reference` is a script, not a model."
    )
    model: str | None = Field(None, description="The model's name. `codex` and `openai` need it.")
    reasoning_effort: str | None = Field(
        None, description="Such as `low` or `high`. Default: the client's own."
    )
    request: dict[str, JsonValue] = Field(
        {}, description="`openai`: more fields for each request, such as `temperature`."
    )


class Transport(Section):
    """How the solver is reached. A change here continues the same experiment."""

    base_url: str | None = Field(
        None, description="`openai`: the endpoint, such as `http://localhost:11434/v1`."
    )
    api_key_env: str | None = Field(
        None,
        pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$",
        description="`openai`: the variable that holds the key. Default: `OPENAI_API_KEY`.",
    )
    codex_path: str | None = Field(
        None, description="`codex`: the binary. Default: the `codex` extra's, else the one on PATH."
    )
    stream_retries: int = Field(
        2, ge=0, description="Fresh conversations that a trial may start after a dropped stream."
    )
    stop_after_failures: Count = Field(
        4, description="This many provider failures in a row end a round early."
    )

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if url is not None and (parts.scheme not in ("http", "https") or not parts.hostname):
            raise ValueError("give a whole address, such as http://localhost:11434/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError(
                "the address is recorded, so it takes no password or query: put the key in an "
                "environment variable, and name that variable in `api_key_env`"
            )
        return url


class AgentConfig(Transport, Budgets, Solver):
    tasks: Literal["all"] | list[Name] = Field(
        "all", description="`all`, or a list of ids such as `[K01, A1]`."
    )
    task_files: Annotated[list[str], ONE_OR_MANY] = Field(
        [], description="YAML files with your own tables and tasks."
    )
    arms: Annotated[list[Name], ONE_OR_MANY, Field(min_length=1, max_length=2)] | None = Field(
        None,
        description="One or two names from `tables.arms`. Default: its `sql` and `fs`. "
        "A model can do whatever a program that you name here allows.",
    )
    repeats: Repeats = Field(10, description="Pairs per basic task, and per task of your own.")
    application_repeats: Annotated[int, Field(ge=0, le=MAX_REPEATS)] = Field(
        1, description="Pairs per application task."
    )
    label: str | None = Field(
        None, description="Change it to run the same setup again as a new experiment."
    )
    retry: Retry = Field(Retry(), description="What `retry_pairs` repeats.")
    prices: Prices | None = Field(None, description="Turns tokens into cost.")
    decisions: str = Field(
        "config/evidence-decisions.yaml",
        description="Your verdicts on trials that review left pending, if this file exists.",
    )

    @field_validator("tasks", mode="plain", json_schema_input_type=Literal["all"] | list[str])
    @classmethod
    def _all_or_ids(cls, given: Any) -> Any:
        ids = given if isinstance(given, list) else [given]
        if not ids or any(type(id) not in (str, int) for id in ids):
            raise ValueError("give `all`, or a list of task ids such as [K01, A1]")
        return "all" if ids == ["all"] else list(map(str, ids))

    @model_validator(mode="after")
    def _keys_fit_the_client(self) -> Self:
        if self.client != "reference" and not self.model:
            raise ValueError(f"`client: {self.client}` needs `model`")
        users = {
            "model": ("codex", "openai"),
            "reasoning_effort": ("codex", "openai"),
            "request": ("openai",),
            "base_url": ("openai",),
            "api_key_env": ("openai",),
            "codex_path": ("codex",),
        }
        for key, clients in users.items():
            if getattr(self, key) and self.client not in clients:
                raise ValueError(f"`{key}` is used only with `client: {'` or `'.join(clients)}`")
        for key in _OWN_REQUEST_KEYS:
            if key in self.request:
                raise ValueError(f"gatebench sets `{key}` itself; remove it from `request`")
        return self

    def part(self, *sections: type[Section], also: Collection[str] = ()) -> dict[str, Any]:
        """The keys of some of the sections above, for a rule's `params`."""
        keys = {key for section in sections for key in section.model_fields}
        return self.model_dump(mode="json", include={*keys, *also})
