"""The chat model: a loopback server that answers at once, a word to a chunk."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from unittest.mock import patch

from benchmarks.interfaces.texts import Case
from tests.integrations.mock_server import MockServer, Say

MODEL = "mock"
LITELLM_MODEL = f"openai/{MODEL}"
_QUESTIONS = "When was Duncan Mackay born?\nWhich club did Duncan Mackay play for?"


class Chat(MockServer):
    def answer_as_in(self, case: Case) -> None:
        samples = cycle(case.samples)

        def reply(body: dict) -> Say | str:
            asked = body["messages"][-1]["content"]
            if "Statements to verify" in asked:
                return _QUESTIONS
            if "Answer in one sentence" in asked:
                return "He was born in 1937 and played for Celtic."
            if body.get("temperature") == 1 or "Write your answer again" in asked:
                return next(samples)
            return Say(pieces=re.findall(r"\s*\S+", case.answer))

        self.script(reply)


@contextmanager
def chat_server() -> Iterator[Chat]:
    """Clients find it through the environment, in other processes too."""
    with Chat() as server:
        login = {"OPENAI_BASE_URL": server.url, "OPENAI_API_BASE": server.url, "OPENAI_API_KEY": "none"}
        with patch.dict(os.environ, login, HALLUGUARD_API_KEY=""):
            yield server
        server.shutdown()
