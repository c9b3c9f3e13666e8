"""The `openai` client: Chat Completions with tool calls, at any compatible endpoint."""

import asyncio
import os
import time
from dataclasses import dataclass, field
from typing import Any

import openai
from openai.types.chat import ChatCompletionChunk

from gatebench.agent.clients.base import (
    TOOL_NAME,
    TOOL_PARAMETERS,
    Client,
    Conversation,
    OtherTool,
    OutOfTime,
    StreamDropped,
    TrialEnded,
    decode_arguments,
    failure_kind,
    provider_failure,
)
from gatebench.agent.records import Tokens
from gatebench.config.agent import Solver, Transport
from gatebench.core.errors import GatebenchError

USUAL_KEY_VARIABLE = "OPENAI_API_KEY"
_CONNECT_TIMEOUT_S = 10


@dataclass
class _Reply:
    text: str = ""
    calls: dict[int, dict[str, str]] = field(default_factory=dict)
    finish_reason: str | None = None
    tokens: Tokens | None = None

    def add(self, chunk: ChatCompletionChunk) -> None:
        if usage := chunk.usage:
            self.tokens = Tokens(
                input=usage.prompt_tokens or 0,
                cached_input=getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0,
                output=usage.completion_tokens or 0,
                reasoning=getattr(usage.completion_tokens_details, "reasoning_tokens", 0) or 0,
            )
        for choice in chunk.choices or ():
            self.finish_reason = choice.finish_reason or self.finish_reason
            self.text += getattr(choice.delta, "content", None) or ""
            for part in getattr(choice.delta, "tool_calls", None) or ():
                call = self.calls.setdefault(part.index, {"id": "", "name": "", "arguments": ""})
                call["id"] = part.id or call["id"]
                if part.function:
                    call["name"] = part.function.name or call["name"]
                    call["arguments"] += part.function.arguments or ""

    def as_message(self) -> dict[str, Any]:
        calls = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": call["arguments"]},
            }
            for call in self.calls.values()
        ]
        return {"role": "assistant", "content": self.text or None, "tool_calls": calls}


class ChatClient(Client):
    def __init__(self, solver: Solver, transport: Transport) -> None:
        key = _api_key(transport)
        self.secrets = [key] if key else []
        self.version = f"openai {openai.__version__}"
        self._model = str(solver.model)
        self._extra = dict(solver.request)
        if solver.reasoning_effort:
            self._extra["reasoning_effort"] = solver.reasoning_effort
        # Asynchronous, because only cancelling bounds a reply that keeps trickling in.
        self._loop = asyncio.Runner()
        self._sdk = openai.AsyncOpenAI(
            api_key=key or "none",
            base_url=transport.base_url,
            max_retries=0,
            # An address that never answers is the provider's failure, not the model's slowness.
            timeout=openai.Timeout(None, connect=_CONNECT_TIMEOUT_S),
        )
        # Asked of the SDK, which also heeds OPENAI_BASE_URL.
        address = self._sdk.base_url.copy_with(userinfo=b"", query=None)
        self.settings = {"base_url": str(address).rstrip("/")}
        self._completions = self._sdk.chat.completions

    def close(self) -> None:
        self._loop.run(self._sdk.close())
        self._loop.close()

    def converse(self, conversation: Conversation) -> str:
        messages: list[Any] = [
            {"role": "system", "content": conversation.brief.instructions},
            {"role": "user", "content": conversation.brief.prompt},
        ]
        while True:
            reply = self._ask(messages, conversation)
            if reply.finish_reason == "length" and not reply.calls:
                raise TrialEnded(
                    "invalid_answer", "token_limit", "the reply was cut at its limit of tokens"
                )
            if not reply.calls:
                return reply.text
            messages.append(reply.as_message())
            for call in reply.calls.values():
                if not call["id"] or not call["name"]:
                    raise TrialEnded("protocol_invalid", "tool_call", "a call has no id or name")
                if call["name"] != TOOL_NAME:
                    raise OtherTool(call["name"])
                output = conversation.call_tool(decode_arguments(call["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})

    def _ask(self, messages: list[Any], conversation: Conversation) -> _Reply:
        reply, started = _Reply(), time.perf_counter()
        try:
            self._loop.run(self._stream(reply, messages, conversation))
        except TimeoutError:
            raise OutOfTime from None
        except openai.APIError as error:
            raise _failure(error) from None
        except (ValueError, TypeError, AttributeError) as error:
            # The SDK does not validate chunks, so a malformed one fails where it is used.
            raise TrialEnded("protocol_invalid", "chunk", f"unreadable chunk: {error}") from None
        finally:
            conversation.add_api_time(time.perf_counter() - started)
            if reply.text:
                conversation.note("message", text=reply.text, finish_reason=reply.finish_reason)
            if reply.tokens:
                conversation.spend(reply.tokens)
        if reply.finish_reason is None:
            raise StreamDropped("the stream ended before the reply did")
        return reply

    async def _stream(self, reply: _Reply, messages: list[Any], conversation: Conversation) -> None:
        tool: Any = {
            "name": TOOL_NAME,
            "description": conversation.brief.tool_description,
            "parameters": TOOL_PARAMETERS,
        }
        async with asyncio.timeout(conversation.time_left()):
            stream = await self._completions.create(
                model=self._model,
                messages=messages,
                tools=[{"type": "function", "function": tool}],
                stream=True,
                stream_options={"include_usage": True},
                extra_body=self._extra,
            )
            async with stream:
                try:
                    async for chunk in stream:
                        reply.add(chunk)
                except openai.APIConnectionError as error:
                    if reply.finish_reason is None:
                        raise StreamDropped(f"the stream broke: {error.__cause__}") from None


def _api_key(transport: Transport) -> str | None:
    variable = transport.api_key_env or USUAL_KEY_VARIABLE
    key = os.environ.get(variable, "").strip()
    if not key and transport.api_key_env:
        # The name is not repeated, in case someone put the key itself there.
        raise GatebenchError("the variable that `agent.api_key_env` names is not set")
    if not key and transport.base_url is None:
        raise GatebenchError(f"set {variable}, or set `agent.base_url` to a server of your own")
    if not (key.isascii() and key.isprintable()):
        raise GatebenchError(f"{variable} holds a line break or a character that no key has")
    return key or None


def _failure(error: openai.APIError) -> TrialEnded:
    if isinstance(error, openai.APIConnectionError):
        host = error.request.url.netloc.decode()
        return provider_failure("connection", f"no connection to {host}: {error.__cause__}")
    status = getattr(error, "status_code", 500)  # An error inside a stream has none.
    said = f"{error.code} {error.type} {error.message}"
    return provider_failure(failure_kind(status, said), error.message)
