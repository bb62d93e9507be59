import signal
import socket
import subprocess
import sys

import pytest

from halluguard import ModelError
from halluguard.serve import RemoteRefiner

GOOD_PROMPT = "What is the capital of France?"  # It needs no model.


@pytest.fixture(autouse=True)
def no_key_in_the_environment(monkeypatch):
    monkeypatch.delenv("HALLUGUARD_API_KEY", raising=False)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--host", "0.0.0.0"], "set HALLUGUARD_API_KEY"),
        (["--host", ""], "set HALLUGUARD_API_KEY"),
        (["--host", "::", "--replicas", "2"], "set HALLUGUARD_API_KEY"),
        (["--api-key", ""], "An API key is"),
        (["--queue", "0"], "The queue holds"),
        (["--probe", "missing"], "no probe"),
    ],
)
def test_mistakes_get_one_line(halluguard, arguments, advice):
    assert advice in halluguard("serve", *arguments).complaint


def test_a_port_in_use_gets_one_line(halluguard):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in halluguard("serve", "--port", str(taken.getsockname()[1])).complaint


def test_a_model_that_cannot_load_ends_the_service(halluguard, monkeypatch):
    def fail(*_):
        raise ModelError("No network: connect once.")

    monkeypatch.setattr("halluguard.serve.parts.Parts.warm_up", fail)
    outcome = halluguard("serve", "--port", "0")
    assert (outcome.status, outcome.err.splitlines()[-1]) == (1, "halluguard: No network: connect once.")


def test_it_serves_on_loopback_until_it_is_interrupted():
    command = [sys.executable, "-m", "halluguard.cli", "serve", "--port", "0", "--preload", "none"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert RemoteRefiner(url).refine(GOOD_PROMPT).text == GOOD_PROMPT
            process.send_signal(signal.SIGINT)
            assert (process.wait(60), process.stderr.read()) == (0, "Ready\n")
        finally:
            process.kill()
