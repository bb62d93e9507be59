import os
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from halluguard import ModelError
from halluguard.chat import HostedChatModel, LocalChatModel, Reply, chat_model
from halluguard.lm.names import SMALL_MODEL
from tests.integrations.mock_server import MockServer, Say

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(scope="module")
def server():
    with MockServer() as server:
        yield server
        server.shutdown()


@pytest.fixture
def model(server):
    return HostedChatModel("openai/mock", api_base=server.url, api_key="none")


def failure(status):
    return Say(status=status, headers={"retry-after": "0"})


def test_a_name_is_hosted_and_no_name_is_local():
    assert chat_model() == LocalChatModel(SMALL_MODEL)
    assert isinstance(chat_model("openai/mock"), HostedChatModel)


def test_a_passing_failure_is_retried(server, model):
    server.script(failure(429), "Hi.")
    assert replace(model.complete(HELLO, temperature=0.5), id=None) == Reply("Hi.", 10, 5)
    assert [request["temperature"] for request in server.requests] == [0.5, 0.5]


def test_a_draw_drops_the_models_seed_and_leaves_its_own_settings_alone(server):
    server.script("Hi.", Say("Hi", finish="length"))
    model = HostedChatModel(
        "openai/mock", api_base=server.url, api_key="none", seed=7, temperature=0, top_p=0.1
    )
    drawn, plain = model.complete(HELLO, temperature=1.0), model.complete(HELLO)
    assert [[body.get(key) for key in ("temperature", "seed", "top_p")] for body in server.requests] == [
        [1, None, None],
        [0, 7, 0.1],
    ]
    assert (drawn.truncated, plain.truncated) == (False, True) and drawn.id != plain.id


@pytest.mark.parametrize(
    ("status", "requests", "advice"),
    [
        (429, 3, "rate limit"),
        (503, 3, "try again"),
        (401, 1, "OPENAI_API_KEY"),
        (404, 1, "check the name"),
        (400, 1, "change"),
    ],
)
def test_there_is_one_retry_layer_and_one_line_of_advice(server, model, status, requests, advice):
    server.script(failure(status))
    with pytest.raises(ModelError, match=advice) as caught:
        model.complete(HELLO)
    assert len(server.requests) == requests and "\n" not in str(caught.value)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_missing_key_is_named_and_not_retried(server, monkeypatch, provider):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    server.script(failure(401))
    with pytest.raises(ModelError, match=f"{provider.upper()}_API_KEY"):
        HostedChatModel(f"{provider}/mock", api_base=server.url).complete(HELLO)
    assert len(server.requests) <= 1


def test_a_server_that_is_down_is_named_as_the_cause():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ModelError, match="Cannot reach"):
            HostedChatModel("openai/mock", attempts=1, api_base=url, api_key="none").complete(HELLO)


def test_litellm_opens_no_socket_loads_no_env_file_and_prints_nothing(tmp_path):
    (tmp_path / ".env").write_text("FROM_THE_FILE=1")
    script = """
import os, sys
from halluguard import ModelError
from halluguard.chat import chat_model

def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(event)
        raise OSError(event)

sys.addaudithook(refuse_network)
try:
    chat_model("no-such-model").complete([{"role": "user", "content": "Hello"}])
except ModelError as error:
    print(error, [name for name in os.environ if name.startswith(("FROM_THE", "LITELLM_MODE"))])
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LITELLM")}
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.stdout.startswith("Unknown model 'no-such-model'") and result.stdout.endswith(" []\n")
    assert (result.stdout.count("\n"), result.stderr) == (1, "")


def test_the_local_model_answers_a_message_in_parts():
    model = LocalChatModel("HuggingFaceTB/SmolLM2-135M-Instruct", max_tokens=10)
    reply = model.complete(
        [{"role": "user", "content": [{"type": "text", "text": "What is the capital of France?"}]}]
    )
    assert "Paris" in reply.text and reply.input_tokens > 0 and 0 < reply.output_tokens <= 10
    assert not reply.truncated
    assert replace(model, max_tokens=2).complete(HELLO).truncated
