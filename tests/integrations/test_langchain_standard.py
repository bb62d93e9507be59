"""LangChain's own contract suites, against a mock that fills in whatever tool or schema it is sent."""

import json

import pytest
from langchain_openai import ChatOpenAI
from langchain_tests import integration_tests, unit_tests

from langchain_halluguard import GuardedChatModel
from tests.integrations import guards
from tests.integrations.mock_server import Say

pytestmark = pytest.mark.filterwarnings("ignore:GuardedChatModel ignores")


def instance(schema, prompt):
    if "properties" in schema or schema.get("type") == "object":
        return {name: instance(field, prompt) for name, field in schema.get("properties", {}).items()}
    return schema["enum"][0] if "enum" in schema else 3 if schema.get("type") == "integer" else prompt


def reply(body):
    last = body["messages"][-1]
    if wanted := body.get("response_format"):
        joke = {"properties": {"setup": {}, "punchline": {}}}
        return json.dumps(instance(wanted.get("json_schema", {}).get("schema", joke), "A joke."))
    if not body.get("tools") or last["role"] == "tool":
        return "Hello there."
    functions = {tool["function"]["name"]: tool["function"] for tool in body["tools"]}
    choice = body.get("tool_choice")
    name = choice["function"]["name"] if isinstance(choice, dict) else next(iter(functions))
    return Say(tool=(name, instance(functions[name]["parameters"], str(last["content"]))))


class Guarded:
    guard = guards.annotate
    chat_model_class = GuardedChatModel
    model_override_value = "other"
    supports_json_mode = True

    @pytest.fixture(autouse=True)
    def serve(self, server):
        server.script(reply)
        self.url = server.url

    @property
    def chat_model_params(self):
        model = ChatOpenAI(model="mock", base_url=self.url, api_key="none", stream_usage=True)
        return {"chat_model": model, "guard": self.guard}


class TestUnit(Guarded, unit_tests.ChatModelUnitTests):
    pass


class TestAnnotating(Guarded, integration_tests.ChatModelIntegrationTests):
    pass


class TestBlocking(TestAnnotating):
    guard = guards.block
