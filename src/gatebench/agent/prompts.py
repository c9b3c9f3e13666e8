"""The words around every task. Each task's own question is in `tasks/`."""

import json
from typing import Any

from gatebench.agent.records import ToolCall
from gatebench.config.agent import Budgets

OUTPUT_LIMIT_BYTES = 64 * 1024

_INSTRUCTIONS = """\
You answer one question about a database. Your only tool runs one command against it, read-only.
Base your answer on what the tool shows you; the data cannot be guessed.
You have {max_tool_calls} tool calls and {task_budget_s:g} seconds in all, and a call may take \
{call_timeout_s:g} seconds. A refused call counts too. Output beyond {limit} KiB is cut.
End with one JSON value that fits the given schema, and no other text. Do not round numbers. \
Write null for a value that is null."""

_PROMPT = """\
{question}

The JSON Schema of the answer:
{schema}"""


def instructions(budgets: Budgets) -> str:
    return _INSTRUCTIONS.format(**budgets.model_dump(), limit=OUTPUT_LIMIT_BYTES // 1024)


def prompt(question: str, answer_schema: dict[str, Any]) -> str:
    return _PROMPT.format(question=question, schema=json.dumps(answer_schema, ensure_ascii=False))


def show_call(call: ToolCall) -> str:
    """One line of JSON about the call, then its output as it is."""
    status = call.model_dump(include={"exit_code", "error_kind", "stderr", "truncated"})
    return f"{json.dumps(status, ensure_ascii=False)}\n{call.stdout}"
