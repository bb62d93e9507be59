"""Start a real server on loopback for the length of a `with` block."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROXY_KEY = "sk-only-for-these-tests"
_START_SECONDS = 240


@contextmanager
def serving(program, arguments, log, environment=None):
    """Yield the base URL."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [
        Path(sys.executable).with_name(program),
        *arguments,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, cwd=log.parent, env=os.environ | (environment or {})
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{program} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def litellm_proxy(config, log, environment=None):
    offline = {"LITELLM_OFFLINE_MODE": "true", "LITELLM_MODE": "PRODUCTION"}
    settings = offline | {"LITELLM_MASTER_KEY": PROXY_KEY, "PYTHONPATH": str(ROOT)} | (environment or {})
    return serving("litellm", ["--config", str(config)], log, settings)


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
