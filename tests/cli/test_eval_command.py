import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.evaluate import fakes
from tests.integrations.mock_server import PATIENCE, MockServer, Say

EVAL = ("eval", "rows.json", "--out", "run", "--no-risk")
MODEL = ("--model", "gpt-4o")


def reply(body):
    text = body["messages"][-1]["content"]
    return fakes.answer(text) if body["model"] == "gpt-4o" else fakes.verdict(text)


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    (tmp_path / "rows.json").write_text(json.dumps(fakes.ROWS))
    monkeypatch.setattr("halluguard.refine.Refiner", fakes.Refiner)
    with MockServer() as server:
        server.script(reply)
        for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE", "HOSTED_VLLM_API_BASE"):
            monkeypatch.setenv(name, server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        yield server
        server.shutdown()


def summary():
    return json.loads(Path("run/summary.json").read_text())


def test_a_run_prints_its_findings_and_records_what_produced_them(halluguard):
    outcome = halluguard(*EVAL, *MODEL, "--sabotage", "0,1", "--seed", "5")
    assert (outcome.status, outcome.err) == (0, "")
    assert "mpr raises accuracy on sabotaged prompts: +100.0 points" in outcome.out
    found = summary()
    assert (found["models"]["chat"], found["models"]["judge"], found["seed"]) == (
        "gpt-4o",
        "gpt-3.5-turbo",
        5,
    )
    assert found["arms"]["mpr"]["cost"] > 0 and found["judge_usage"]["cost"] > 0 and found["versions"]
    assert halluguard(*EVAL, *MODEL, "--sabotage", "0,1", "--seed", "5", "--json").objects == [found]


def test_recorded_answers_are_scored_with_no_call(halluguard, server):
    Path("rows.json").write_text(json.dumps([row | {"answer": "Lima"} for row in fakes.ROWS]))
    assert halluguard(*EVAL, "--judge", "none").status == 0
    assert summary()["arms"]["recorded"]["accuracy"] == 0.25 and not server.requests


def test_a_bad_row_is_reported_and_the_others_are_scored(halluguard):
    Path("rows.json").write_text(json.dumps([{"question": ""}, *fakes.ROWS]))
    outcome = halluguard(*EVAL, *MODEL, "--judge", "none")
    assert outcome.status == 1 and "row 1: the question is empty" in outcome.complaint
    assert (summary()["arms"]["mpr"]["n"], len(summary()["left_out"])) == (4, 1)
    assert "row 1: the question is empty" in Path("run/report.html").read_text(encoding="utf-8")


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_says(halluguard, server):
    times = []

    def limited(body):
        times.append(time.monotonic())
        return Say(status=429, headers={"retry-after": "1"}) if len(times) == 3 else reply(body)

    server.script(limited)
    assert halluguard(*EVAL, *MODEL, "--limit", "1").status == 0
    assert server.requests[2] == server.requests[3] and server.requests[2]["model"] == "gpt-3.5-turbo"
    assert times[3] - times[2] >= 1 and summary()["arms"]["baseline"]["hi"] == 0


def test_a_missing_key_for_the_judge_costs_no_answer(halluguard, server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    complaint = halluguard(*EVAL, "--model", "hosted_vllm/mine").complaint
    assert "OPENAI_API_KEY" in complaint and "--judge" in complaint and not server.requests


@pytest.mark.parametrize("status", [400, 404])
def test_a_retired_judge_is_named_and_not_replaced(halluguard, server, status):
    server.script(Say("This model has been deprecated.", status=status))
    complaint = halluguard(*EVAL, *MODEL).complaint
    assert "deprecated" in complaint and "--judge" in complaint
    assert [request["model"] for request in server.requests] == ["gpt-3.5-turbo"]


def test_a_refused_key_for_the_model_ends_the_run_at_once(halluguard, server):
    server.script(Say(status=401))
    complaint = halluguard(*EVAL, *MODEL, "--judge", "none", "--concurrency", "1").complaint
    assert "OPENAI_API_KEY" in complaint and len(server.requests) == 1


def test_failed_rows_break_a_gate_and_are_tried_again_alone(halluguard, server):
    command = (*EVAL, *MODEL, "--judge", "none", "--arms", "baseline", "--fail-under", "0.9")
    server.script(lambda body: Say(status=400) if "Peru" in str(body) else reply(body))
    outcome = halluguard(*command)
    assert outcome.status == 3 and "baseline.failed is 1, over 0" in outcome.err
    assert halluguard(*command, "--fail-over", "failed=1").status == 0
    server.script(reply)
    assert halluguard(*command).status == 0 and len(server.requests) == 1


@pytest.mark.parametrize(
    ("limit", "complaint"),
    [
        (("--fail-under", "accuracy=1"), ""),
        (("--fail-under", "baseline.accuracy=0.6"), "baseline.accuracy is 0.5, under 0.6"),
        (("--fail-over", "mpr.calls=0.5"), "mpr.calls is 1, over 0.5"),
        (("--fail-over", "mpr.hi=0.5"), "mpr.hi was not scored"),
    ],
)
def test_a_limit_makes_a_gate(halluguard, limit, complaint):
    outcome = halluguard(*EVAL, *MODEL, "--judge", "none", "--sabotage", "0,1", *limit)
    assert outcome.status == (3 if complaint else 0) and complaint in outcome.err


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("--arms", "mrp"), "mpr-no-cleaning"),
        (("--sabotage", "4"), "0, 1, 2 and 3"),
        (("--sabotage", "all"), "0,1,2,3"),
        (("--fail-under", "accuracy=80"), "0 to 1"),
        (("--fail-under", "quality=1"), "ARM.MEASURE=NUMBER"),
        (("--fail-under", "guard.cqs=1"), "baseline, mpr"),
    ],
)
def test_a_mistake_in_the_options_costs_no_call(halluguard, server, arguments, advice):
    assert advice in halluguard(*EVAL, *MODEL, *arguments).complaint and not server.requests


def test_a_killed_run_neither_loses_nor_repeats_a_finished_call(halluguard, server):
    reached, killed = threading.Event(), threading.Event()

    def stall(body):
        reached.set()
        killed.wait(PATIENCE)
        return reply(body)

    # The kill falls inside the second row's chain, after its first call.
    command = (*EVAL, *MODEL, "--judge", "none", "--arms", "critique", "--concurrency", "1")
    server.script(*[reply] * 4, stall)
    with subprocess.Popen([sys.executable, "-m", "halluguard.cli", *command]) as process:
        assert reached.wait(4 * PATIENCE)
        process.kill()
    killed.set()
    *finished, lost = server.requests
    server.script(reply)
    assert halluguard(*command).status == 0
    assert server.requests[0] == lost and not any(request in finished for request in server.requests)
    assert len(finished) + len(server.requests) == 4 * summary()["arms"]["critique"]["calls"] == 12
