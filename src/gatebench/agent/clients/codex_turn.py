"""One Codex turn: answer its requests and record its notifications until it is over."""

import re
from contextlib import suppress

from gatebench.agent.clients.app_server import AppServer, Message
from gatebench.agent.clients.base import (
    TOOL_NAME,
    Conversation,
    OtherTool,
    StreamDropped,
    TrialEnded,
    decode_arguments,
    failure_kind,
    provider_failure,
)
from gatebench.agent.clients.codex_probe import offered_tools
from gatebench.agent.records import Tokens

_USAGE_WAIT_S = 5
_FAILURE_KINDS = {
    "usageLimitExceeded": "quota",
    "rateLimitExceeded": "rate_limit",
    "contextWindowExceeded": "context_window",
    "unauthorized": "auth",
    "modelNotFound": "not_found",
    "badRequest": "bad_request",
}


class Turn:
    """Reads the raw items, because Codex answers some tool calls itself and shows no others."""

    def __init__(self, server: AppServer, thread_id: str, conversation: Conversation) -> None:
        self._server, self._thread_id, self._conversation = server, thread_id, conversation
        self._reply = ""
        self._usage_due = False

    def follow(self) -> str:
        try:
            while (ended := self._step()) is None:
                pass
        except TrialEnded as ending:
            if ending.status != "infra_error":
                self._collect_usage()
            raise
        if ended["status"] != "completed":
            raise _failure(ended["error"] or {"message": ended["status"]})
        return self._reply

    def _step(self) -> Message | None:
        """Handle one message. Returns the turn once it has ended."""
        message = self._server.receive(self._conversation.time_left())
        method, params = message["method"], message.get("params") or {}
        if "id" in message:
            self._answer(message)
        elif params.get("threadId") != self._thread_id:
            pass
        elif method == "rawResponseItem/completed":
            self._see_raw(params["item"])
        elif method == "rawResponse/completed":
            self._count(params["usage"])
        elif method == "item/completed" and params["item"]["type"] == "agentMessage":
            self._reply = params["item"]["text"]
            self._conversation.note("message", text=self._reply)
        elif method == "error" and params.get("willRetry"):
            # Codex would continue this conversation, and a retry must start a fresh one.
            raise _failure(params["error"])
        elif method == "turn/completed":
            return dict(params["turn"])
        return None

    def _answer(self, request: Message) -> None:
        if request["method"] != "item/tool/call":
            raise OtherTool(request["method"])  # Never approved: the process is ended instead.
        text = self._conversation.call_tool(request["params"]["arguments"])
        result = {"success": True, "contentItems": [{"type": "inputText", "text": text}]}
        self._server.send({"id": request["id"], "result": result})

    def _see_raw(self, item: Message) -> None:
        if others := set(offered_tools({"input": [item]})) - {TOOL_NAME}:
            raise OtherTool(min(others))
        if not item["type"].endswith("_call"):
            return
        self._usage_due = True
        if item["type"] != "function_call" or item["name"] != TOOL_NAME:
            raise OtherTool(item.get("name", item["type"]))
        if decode_arguments(item["arguments"]) is item["arguments"]:
            # Not JSON. Codex tells the model so itself, and it still costs a call.
            self._conversation.call_tool(item["arguments"])

    def _count(self, usage: Message | None) -> None:
        self._usage_due = False
        if usage:
            tokens = Tokens(
                input=usage["inputTokens"],
                cached_input=usage["cachedInputTokens"],
                output=usage["outputTokens"],
                reasoning=usage["reasoningOutputTokens"],
            )
            self._conversation.spend(tokens)

    def _collect_usage(self) -> None:
        """The reply whose call ended the trial was paid for too, and its count comes after it."""
        with suppress(TrialEnded):
            while self._usage_due:
                message = self._server.receive(min(_USAGE_WAIT_S, self._conversation.time_left()))
                if message.get("method") == "rawResponse/completed":
                    self._count(message["params"]["usage"])


def _failure(error: Message) -> TrialEnded:
    said = " ".join(filter(None, (error["message"], error.get("additionalDetails"))))
    info = error.get("codexErrorInfo")
    if isinstance(info, str) and info in _FAILURE_KINDS:
        return provider_failure(_FAILURE_KINDS[info], said)
    status = next(iter(info.values())).get("httpStatusCode") if isinstance(info, dict) else None
    if found := re.search(r"unexpected status (\d{3})", said):
        status = int(found[1])
    if status is None and "error sending request" in said:
        return provider_failure("connection", said)
    if status is None and "stream disconnected before completion" in said:
        return StreamDropped(said)
    return provider_failure(failure_kind(status or 500, said), said)
