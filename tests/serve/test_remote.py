import inspect
import socket
import subprocess
import sys
import threading
from datetime import date

import pytest

import halluguard
from halluguard import InputError, ModelError
from halluguard.errors import BusyError
from halluguard.serve import RemoteDetector, RemoteRefiner
from halluguard.serve.bodies import CheckArguments, RefineArguments
from tests.serve.fakes import Detector, Refiner, serving, wait_until

BRIDGE = "The bridge is 410 m long."


@pytest.mark.parametrize(
    ("local", "remote", "method", "body"),
    [
        (halluguard.Detector, RemoteDetector, "check", CheckArguments),
        (halluguard.Refiner, RemoteRefiner, "refine", RefineArguments),
    ],
)
def test_the_interface_is_the_local_one(local, remote, method, body):
    def parameters(owner, name):
        found = inspect.signature(getattr(owner, name)).parameters.values()
        return [(parameter.name, parameter.kind, parameter.default) for parameter in found][1:]

    for name in (method, f"{method}_many"):
        assert parameters(remote, name) == parameters(local, name)
    assert list(body.model_fields) == [name for name, _, _ in parameters(local, method)]


def test_results_equal_the_local_ones(service):
    context = ("Unrelated \ud800.", {"opened": date(1962, 5, 1)}, BRIDGE)
    answer = f"{BRIDGE} It opened in 1962 \udc80."
    check = RemoteDetector(service.url).check(answer, "How long?", context)
    assert check == Detector().check(answer, question="How long?", context=context)
    assert check.claims[0].verdict is halluguard.Verdict.PASSED
    texts = [f"teh {number}" for number in range(40)]
    assert RemoteRefiner(f"{service.url}/").refine_many(iter(texts)) == [Refiner().refine(t) for t in texts]


def test_each_prompt_goes_with_its_own_history(service):
    history = [{"role": "user", "content": "Hi"}]
    RemoteRefiner(service.url).refine_many(["a", "b"], [None, history])
    assert dict(service.refiner.calls) == {"a": None, "b": history}


def test_a_bad_row_is_unchecked_and_the_others_keep_their_places(service):
    good = [
        {"answer": BRIDGE, "id": 7, "samples": "A sample."},
        {"answer": 410, "question": float("nan")},
        {"answer": None},
    ]
    bad = [{}, "text", {"answer": ["a"]}, {"answer": "a", "context": b"b"}, {"answer": "a" * 6000}]
    checks = RemoteDetector(service.url).check_many([*bad, *good])
    assert checks[len(bad) :] == [Detector().check(**row) for row in good]
    for check, cause in zip(
        checks, ["'answer'", "'answer'", "answer:", "bytes", "5,000 bytes"], strict=False
    ):
        assert (check.verdict, cause in check.reason) == ("unchecked", True)


def test_bad_arguments_raise_input_errors(service):
    refiner = RemoteRefiner(service.url)
    for mistake in (
        lambda: refiner.refine(5),
        lambda: refiner.refine("a", [{"content": object()}]),
        lambda: refiner.refine_many("a"),
        lambda: refiner.refine_many(["a"], []),
        lambda: RemoteDetector(service.url).check_many({"answer": "a"}),
        lambda: RemoteDetector("localhost:8000"),
        lambda: RemoteDetector(api_key="two\nlines"),
        lambda: RemoteDetector(patience=0),
    ):
        with pytest.raises(InputError):
            mistake()


def test_the_key_comes_from_the_argument_or_the_environment(keyed_service, monkeypatch):
    with pytest.raises(ModelError, match="HALLUGUARD_API_KEY"):
        RemoteRefiner(keyed_service.url).refine("a")
    refiner = RemoteRefiner(keyed_service.url, api_key="open-sesame")
    assert refiner.refine("teh").text == "the"
    assert "sesame" not in str(refiner.settings)
    monkeypatch.setenv("HALLUGUARD_API_KEY", "open-sesame")
    assert RemoteRefiner(keyed_service.url).refine("teh").text == "the"


def test_settings_follow_the_service_and_outlast_it(monkeypatch):
    monkeypatch.setattr("halluguard.serve.client._SETTINGS_KEPT_SECONDS", 0)
    with serving() as server:
        refiner, detector = RemoteRefiner(server.url), RemoteDetector(server.url)
        assert refiner.settings == detector.settings == {"service": server.url}
        server.refiner.settings, server.detector.settings = {"glossary": "new"}, {"probes": "new"}
        assert (refiner.settings["glossary"], detector.settings["probes"]) == ("new", "new")
    assert detector.settings == {"probes": "new", "service": server.url}


def test_a_full_queue_is_waited_out_but_not_past_the_timeout():
    with serving(queue=1) as server:
        server.detector.may_finish.clear()
        detector = RemoteDetector(server.url)
        threading.Thread(target=detector.check, args=[BRIDGE]).start()
        wait_until(lambda: server.detector.calls)
        with pytest.raises(BusyError):
            detector.check(BRIDGE, timeout=0.5)
        threading.Timer(0.2, server.detector.may_finish.set).start()
        assert detector.check(BRIDGE).verdict == "flagged"


def test_no_service_and_the_wrong_address_are_told_apart(service):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match="gave no answer"):
            RemoteDetector(f"http://127.0.0.1:{not_listening.getsockname()[1]}").check(BRIDGE)
    with pytest.raises(ModelError, match="404"):
        RemoteDetector(f"{service.url}/elsewhere").check(BRIDGE)


def test_a_loopback_service_is_never_reached_through_a_proxy(service, keyed_service, monkeypatch):
    monkeypatch.setenv("http_proxy", keyed_service.url)
    monkeypatch.setenv("no_proxy", "")
    assert RemoteRefiner(service.url).refine("teh").text == "the"


def test_a_guard_and_its_adapters_use_the_service_without_torch(service):
    program = f"""
import sys, httpx2, openai
from langchain_core.language_models import FakeListChatModel
from halluguard import Guard
from halluguard.serve import RemoteDetector, RemoteRefiner
from halluguard_openai import wrap
from langchain_halluguard import GuardedChatModel

guard = Guard(RemoteRefiner({service.url!r}), RemoteDetector({service.url!r}))
reply = {{"choices": [{{"index": 0, "message": {{"role": "assistant", "content": {BRIDGE!r}}}}}]}}
http = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json=reply)))
client = wrap(openai.OpenAI(api_key="none", base_url="http://mock", http_client=http), guard=guard)
for report in (
    client.chat.completions.create(model="m", messages=[{{"role": "user", "content": "teh"}}]).halluguard,
    GuardedChatModel(FakeListChatModel(responses=[{BRIDGE!r}]), guard=guard)
    .invoke("teh").response_metadata["halluguard"],
):
    print(report["refinement"]["text"], report["verdict"])
print(*{{"torch", "transformers", "fastapi"}} & set(sys.modules))
"""
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert finished.stdout.splitlines() == ["the flagged", "the flagged", ""], finished.stderr


def test_an_address_that_ends_in_v1_is_explained(service):
    with pytest.raises(ModelError, match="without /v1"):
        RemoteRefiner(f"{service.url}/v1").refine("a")
