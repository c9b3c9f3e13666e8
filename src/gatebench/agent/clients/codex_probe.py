"""Show what Codex would send, by pointing one conversation at a listener on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from gatebench.agent.clients.codex_setup import NO_RETRIES
from gatebench.servers.base import LOOPBACK


@contextmanager
def probe_provider() -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
    """Yields the config that selects the listener, and the requests that it has refused."""
    requests: list[dict[str, Any]] = []

    class Listener(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_error(400)

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer((LOOPBACK, 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        address = f"http://{LOOPBACK}:{server.server_port}/v1"
        provider = {"name": "probe", "base_url": address, "wire_api": "responses", **NO_RETRIES}
        try:
            yield {"model_provider": "probe", "model_providers": {"probe": provider}}, requests
        finally:
            server.shutdown()


def offered_tools(request: dict[str, Any]) -> list[str]:
    """Tools are in the request's `tools` or in an input item, and may be grouped in namespaces."""
    items = [item for item in request["input"] if item.get("type") == "additional_tools"]
    return [name for holder in (request, *items) for name in _names(holder.get("tools") or [])]


def _names(tools: list[dict[str, Any]]) -> Iterator[str]:
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _names(tool["tools"])
        else:
            yield tool.get("name", tool["type"])
