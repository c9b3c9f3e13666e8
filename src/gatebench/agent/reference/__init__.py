"""The `reference` client: no model, but a script that works through the tool as a model would."""

import json
from importlib.metadata import version

from gatebench.agent.clients.base import Client, Conversation
from gatebench.agent.reference.fs import FsReader
from gatebench.agent.reference.reader import Stuck
from gatebench.agent.reference.solutions import solve
from gatebench.agent.reference.sql import SqlReader


class ReferenceClient(Client):
    def __init__(self) -> None:
        self.version = f"the reference solver of gatebench {version('gatebench')}"
        self.settings = {}

    def converse(self, conversation: Conversation) -> str:
        brief = conversation.brief
        reader = SqlReader(conversation) if brief.language == "sql" else FsReader(conversation)
        try:
            reply = json.dumps(solve(brief, reader), ensure_ascii=False)
        except Stuck as reason:
            reply = f"No answer: {reason}"
        conversation.note("message", text=reply)
        return reply
