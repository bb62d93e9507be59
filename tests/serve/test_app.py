import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from halluguard import ModelError
from halluguard.serve.app import create_app
from halluguard.serve.parts import Parts
from halluguard.serve.settings import Settings
from tests.serve.fakes import Detector, Refiner, serving, wait_until

JSON = {"Content-Type": "application/json"}
BRIDGE = "The bridge is 410 m long."
client = httpx2.Client(trust_env=False, timeout=60, headers={"Connection": "close"})


def check(server, headers=None, **arguments):
    return client.post(f"{server.url}/v1/check", json={"answer": BRIDGE} | arguments, headers=headers)


def start_request(server, length, body=b""):
    """Send a request's head and `body`, and leave the connection open."""
    connection = socket.create_connection(("127.0.0.1", httpx2.URL(server.url).port), timeout=60)
    head = "POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + body)
    return connection


def metrics(server):
    return client.get(f"{server.url}/metrics").text


def test_routes_take_the_arguments_and_return_the_json_of_the_local_calls(service):
    given = {
        "question": "How long?",
        "context": {"length": 410},
        "samples": ["a"],
        "sources": ["b"],
        "timeout": 2,
    }
    assert check(service, **given).json() == Detector().check(BRIDGE, **given).to_dict()
    assert service.detector.calls == [{"answer": BRIDGE} | given]
    history = [{"role": "user", "content": "Hi"}]
    reply = client.post(f"{service.url}/v1/refine", json={"text": "teh end", "history": history})
    assert reply.json() == Refiner().refine("teh end").to_dict()
    assert service.refiner.calls == [("teh end", history)]


@pytest.mark.parametrize(
    ("route", "body", "place"),
    [
        ("check", b"{}", ["body", "answer"]),
        ("check", b'{"answer": 5}', ["body", "answer"]),
        ("check", b'{"answer": "a", "contxt": "b"}', ["body", "contxt"]),
        ("check", b'{"answer": "a", "samples": ["b", null]}', ["body", "samples", 1]),
        ("check", b'{"answer": "a", "timeout": NaN}', ["body", "timeout"]),
        ("check", b'{"answer": "a", "context": ' + b"[" * 80 + b"]" * 80 + b"}", ["body", "context"]),
        ("check", b'{"answer": "a", "\\ud800": 1}', ["body"]),
        ("check", b'{"answer": ', ["body"]),
        ("check", b'{"answer": "\xff"}', ["body"]),
        ("check", b"[" * 4000, ["body"]),
        ("check", b"[]", ["body"]),
        ("check", b"", ["body"]),
        ("refine", b'{"text": "a", "history": ["b"]}', ["body", "history", 0]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_malformed_request_gets_422_that_names_the_field(service, route, body, place):
    reply = client.post(f"{service.url}/v1/{route}", content=body, headers=JSON)
    (problem,) = reply.json()["detail"]
    assert (reply.status_code, problem["loc"][: len(place)]) == (422, place)
    assert problem.keys() == {"loc", "msg"}


def test_any_text_comes_back_as_it_was_sent(service):
    text = "caf\u00e9 \U0001f309 \ud83d \\\udc80 \x00"
    reply = client.post(f"{service.url}/v1/refine", content=json.dumps({"text": text}), headers=JSON)
    assert reply.json()["original"] == text


def test_a_large_body_gets_413_before_it_is_sent(service):
    with start_request(service, 5001) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")
    chunked = client.post(f"{service.url}/v1/check", content=iter([b" " * 3000] * 2), headers=JSON)
    assert chunked.status_code == 413
    assert "5,000 bytes" in chunked.text


def test_a_full_queue_gets_429_while_everything_else_still_answers(service):
    service.detector.may_finish.clear()
    with ThreadPoolExecutor(20) as threads:
        replies = threads.map(lambda number: check(service, answer=f"Pier {number} is shut."), range(20))
        wait_until(lambda: len(service.detector.calls) == 20)
        refused, refined = check(service), client.post(f"{service.url}/v1/refine", json={"text": "a"})
        while_full = metrics(service)
        service.detector.may_finish.set()
    assert (refused.status_code, refused.headers["retry-after"], refined.status_code) == (429, "1", 200)
    assert 'halluguard_queued_requests{route="/v1/check"} 20.0' in while_full
    assert [reply.json()["claims"][0]["text"] for reply in replies] == [
        f"Pier {n} is shut." for n in range(20)
    ]
    assert check(service).status_code == 200


def test_a_client_that_leaves_stops_its_work_and_frees_its_place(service, caplog):
    service.detector.may_finish.clear()
    body = json.dumps({"answer": BRIDGE}).encode()
    with start_request(service, len(body), body), start_request(service, len(body), body[:5]):
        wait_until(lambda: service.detector.calls)
    wait_until(lambda: 'halluguard_queued_requests{route="/v1/check"} 0.0' in metrics(service))
    assert 'status="499"' in metrics(service)
    assert not caplog.records


@pytest.mark.parametrize(("failure", "status"), [(ModelError("No model."), 503), (KeyError("secret"), 500)])
def test_a_failure_is_reported_without_anyones_text(service, caplog, failure, status):
    service.detector.failure = failure
    reply = check(service, answer="A secret.")
    assert reply.status_code == status
    assert "A request failed" in caplog.text
    assert "secret" not in reply.text + caplog.text


def test_metrics_count_and_hold_nothing_that_a_client_chose(service):
    check(service, answer="A secret is kept.")
    client.get(f"{service.url}/secret?secret=1")
    text = metrics(service)
    assert "secret" not in text
    assert 'halluguard_requests_total{route="/v1/check",status="200"}' in text
    assert 'halluguard_verdicts_total{verdict="flagged"}' in text
    assert 'halluguard_request_seconds_count{route="/v1/check"}' in text


def test_it_is_alive_at_once_and_ready_when_the_models_are_loaded():
    parts = Parts(Refiner(), Detector())
    parts.detector.may_finish.clear()
    with serving(parts, preload="all") as server:
        assert [client.get(f"{server.url}/{path}").status_code for path in ("health", "ready")] == [200, 503]
        parts.detector.may_finish.set()
        wait_until(lambda: client.get(f"{server.url}/ready").status_code == 200)
    assert ["context" in call for call in parts.detector.calls] == [True, False]


def test_stopping_finishes_the_requests_under_way():
    with serving() as server, ThreadPoolExecutor() as threads:
        server.detector.may_finish.clear()
        reply = threads.submit(check, server)
        wait_until(lambda: server.detector.calls)
        server.stop()
        server.thread.join(0.5)
        assert server.thread.is_alive()
        server.detector.may_finish.set()
        assert reply.result().json()["verdict"] == "flagged"


def test_openapi_describes_every_key_of_the_results(service):
    schemas = client.get(f"{service.url}/openapi.json").json()["components"]["schemas"]
    assert schemas["Check"]["properties"].keys() == Detector().check(BRIDGE).to_dict().keys()
    assert schemas["Refinement"]["properties"].keys() == Refiner().refine("a").to_dict().keys()


@pytest.mark.parametrize("path", ["", "docs"])
def test_pages_name_no_outside_asset(service, path):
    page = client.get(f"{service.url}/{path}")
    assert page.headers["content-security-policy"].startswith("default-src 'self'")
    for address in re.findall(r'(?:src|href)="([^"#]+)"', page.text):
        assert "//" not in address
        assert client.get(f"{service.url}/{address}").status_code == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("[::1]:8000", 200),
        ("site.example", 403),
        ("localhost.site.example", 403),
        ("127.0.0.1.site.example:8000", 403),
    ],
)
def test_without_a_key_only_a_loopback_host_is_answered(service, host, status):
    assert check(service, headers={"Host": host}).status_code == status


async def test_without_a_key_another_machine_is_refused_whatever_host_it_names():
    app = create_app(Parts(Refiner(), Detector()), Settings())
    transport = httpx2.ASGITransport(app, client=("192.0.2.1", 5000))
    async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as in_process:
        assert (await in_process.post("/v1/refine", json={"text": "a"})).status_code == 403


@pytest.mark.parametrize("kind", [None, "text/plain", "text/plain; application/json", "multipart/form-data"])
def test_what_a_web_page_can_send_unasked_does_no_work(service, kind):
    url, origin = f"{service.url}/v1/check", {"Origin": "https://site.example"}
    reply = client.post(
        url, content=b'{"answer": "a"}', headers=origin | ({"Content-Type": kind} if kind else {})
    )
    assert (reply.status_code, reply.json()["detail"][0]["loc"]) == (422, ["header", "content-type"])
    assert not service.detector.calls
    consent = client.options(url, headers=origin | {"Access-Control-Request-Method": "POST"})
    assert "access-control-allow-origin" not in consent.headers


def test_a_key_guards_everything_but_health_and_the_pages(keyed_service):
    for wrong in (None, {"Authorization": "Bearer open"}, {"Authorization": b"Bearer \xe9"}):
        assert check(keyed_service, headers=wrong).status_code == 401
    right = {"Authorization": "Bearer open-sesame", "Host": "guard.example"}
    assert check(keyed_service, headers=right).status_code == 200
    paths = ("metrics", "v1/settings", "health", "ready", "", "docs", "assets/style.css")
    assert [client.get(f"{keyed_service.url}/{path}").status_code for path in paths] == [401] * 2 + [200] * 5
