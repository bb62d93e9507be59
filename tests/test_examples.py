"""Run the examples and the Python snippets of the documentation against a mock server."""

import re
import runpy

import pytest

import halluguard.detect
import halluguard.refine
from halluguard.guard.guard import default_guard
from tests.guard.fakes import FakeDetector, FakeRefiner
from tests.integrations.mock_server import MockServer, Say
from tests.integrations.processes import PROXY_KEY, ROOT, litellm_proxy

EXAMPLES = ROOT / "examples"
ANSWER = "The Orla bridge is 940 m long."


def reply(body):
    if body.get("tools") and all(message["role"] != "tool" for message in body["messages"]):
        return Say(tool=(body["tools"][0]["function"]["name"], {}))
    return ANSWER


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with MockServer() as server:
        server.script(reply)
        settings = {"OPENAI_BASE_URL": server.url, "OPENAI_API_BASE": server.url, "OPENAI_API_KEY": "none"}
        for name, value in (settings | {"MODEL": "mock", "PROXY_MODEL": "openai/mock"}).items():
            monkeypatch.setenv(name, value)
        yield server
        server.shutdown()


def run_snippets(page):
    """Run a page's snippets in order, in one namespace, and return how many there were."""
    text, namespace = (ROOT / page).read_text(encoding="utf-8"), {"__name__": "snippets"}
    snippets = list(re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    for snippet in snippets:
        at_its_line = "\n" * text.count("\n", 0, snippet.start(1)) + snippet[1]
        exec(compile(at_its_line, page, "exec"), namespace)
    return len(snippets)


@pytest.mark.parametrize("example", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_an_example_flags_a_wrong_answer(example, capsys):
    runpy.run_path(str(EXAMPLES / example), run_name="__main__")
    assert "Verdict: flagged" in capsys.readouterr().out


def test_the_proxy_example_flags_a_wrong_answer(tmp_path, monkeypatch, capsys):
    with litellm_proxy(EXAMPLES / "litellm_proxy/config.yaml", tmp_path / "log") as url:
        monkeypatch.setenv("PROXY_URL", url)
        monkeypatch.setenv("LITELLM_MASTER_KEY", PROXY_KEY)
        runpy.run_path(str(EXAMPLES / "litellm_proxy/client.py"), run_name="__main__")
    assert capsys.readouterr().out == f"Answer: {ANSWER}\nVerdict: flagged\n"


def test_the_snippets_of_the_readme_run():
    assert run_snippets("README.md") > 0


@pytest.mark.parametrize("page", ["guard", "langchain", "openai", "litellm", "verification"])
def test_the_snippets_of_a_manual_page_run(page, monkeypatch):
    # These pages are about wiring, so the local models would only add time.
    monkeypatch.setattr(halluguard.refine, "Refiner", FakeRefiner)
    monkeypatch.setattr(halluguard.detect, "Detector", FakeDetector, raising=False)
    default_guard.cache_clear()
    try:
        assert run_snippets(f"docs/{page}.md") > 0
    finally:
        default_guard.cache_clear()
