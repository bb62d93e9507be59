import json
import logging
import pickle
import threading

import pytest

from halluguard import FlaggedError, Guard, InputError, ModelError
from halluguard.chat import Reply
from halluguard.guard.policy import BLOCK_MESSAGE
from halluguard.verify import CoVe, NgramScorer
from tests.guard.fakes import (
    BREAKS_DETECTOR,
    CONTEXT,
    OTHER_YEAR,
    RIGHT,
    UNSURE,
    WRONG,
    FakeDetector,
    FakeRefiner,
    ScriptedModel,
    fake_guard,
    given,
)


def test_the_report_is_plain_json_with_the_documented_keys():
    answer = fake_guard().ask(ScriptedModel(RIGHT), "How lnog?")
    report = answer.report.to_dict()
    assert list(report) == ["verdict", "risk", "reason", "claims", "refinement", "action", "calls", "seconds"]
    assert repr(json.loads(json.dumps(report))) == repr(report)
    assert (answer.text, answer.input_tokens, answer.output_tokens) == (RIGHT, 10, 5)


def test_a_part_that_is_none_is_off():
    model = ScriptedModel(WRONG)
    report = Guard(None, None).ask(model, "How lnog?").report
    assert model.requests[0][0] == [{"role": "user", "content": "How lnog?"}]
    assert (report.verdict, report.risk, report.refinement) == ("unchecked", None, None)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"on_flag": "rewrite"}, "annotate, retry, revise, block, raise"),
        ({"max_calls": 0}, "max_calls"),
        ({"max_seconds": float("nan")}, "max_seconds"),
        ({"reviser": CoVe()}, "on_flag='revise'"),
        ({"on_flag": "revise", "reviser": print}, "ask_chain"),
        ({"samples": 1, "scorer": NgramScorer()}, "thresholds"),
        ({"samples": 1, "scorer": NgramScorer(), "thresholds": (2, 1)}, "thresholds"),
        ({"scorer": NgramScorer(), "thresholds": (1, 2)}, "samples"),
        ({"samples": -1}, "samples"),
        ({"retries": 1.5}, "retries"),
        ({"timeout": "5"}, "seconds"),
        ({"refiner": "block"}, "Refiner"),
        ({"detector": FakeDetector}, "Detector"),
        ({"release": "word"}, "sentence"),
        ({"release": "sentence", "on_flag": "retry"}, "block"),
        ({"detector": None, "on_flag": "block"}, "detector"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, advice):
    with pytest.raises(InputError, match=advice):
        Guard(**{"refiner": None, "detector": FakeDetector()} | options)


@pytest.mark.parametrize(("prompt", "context"), [([], None), (["hello"], None), ("hello", object())])
def test_bad_input_costs_no_request(prompt, context):
    model = ScriptedModel(RIGHT)
    with pytest.raises(InputError):
        fake_guard().ask(model, prompt, context)
    assert model.requests == []


def test_descriptions_reach_the_model_but_not_the_detector():
    model = ScriptedModel(RIGHT)
    evidence = given(fake_guard().ask(model, "What is ViT?").report.to_dict())
    assert "2020" in model.requests[0][0][0]["content"]
    assert (evidence["question"], evidence["sources"]) == ("What is ViT?", None)


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ("The fee is $9.", ("The fee is $9.", None)),
        ({"fee": 9}, ({"fee": 9}, None)),
        ([""], (None, [CONTEXT])),
        (None, (None, [CONTEXT])),
    ],
)
def test_explicit_context_is_the_whole_truth_unless_it_is_blank(context, expected):
    answer = fake_guard().ask(ScriptedModel(RIGHT), f"Context: {CONTEXT}\nQuestion: How long?", context)
    evidence = given(answer.report.to_dict())
    assert (evidence["context"], evidence["sources"]) == expected


def test_the_refiner_gets_the_history_and_runs_once_in_a_tool_loop():
    guard, model = fake_guard(), ScriptedModel(RIGHT, RIGHT)
    history = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    messages = [*history, {"role": "user", "content": "How lnog?"}]
    guard.ask(model, messages)
    guard.ask(model, [*messages, {"role": "assistant", "content": None}, {"role": "tool", "content": "410"}])
    assert guard.stages.refiner.seen == [("How lnog?", history)]
    assert [request[2]["content"] for request, _ in model.requests] == ["How long?"] * 2


def test_of_two_text_parts_the_question_is_refined():
    model = ScriptedModel(RIGHT)
    texts = ["How lnog is it?", "<document>The lnog bridge.</document>"]
    fake_guard().ask(model, [{"role": "user", "content": [{"type": "text", "text": text} for text in texts]}])
    assert [part["text"] for part in model.requests[0][0][0]["content"]] == ["How long is it?", texts[1]]


@pytest.mark.parametrize(
    ("answer", "context"), [(RIGHT, None), (WRONG, None), (f"{UNSURE} {WRONG}", None), (UNSURE, CONTEXT)]
)
def test_samples_are_drawn_only_where_they_can_help(answer, context):
    assert fake_guard(samples=3).ask(ScriptedModel(answer), "Who?", context).report.calls == 1


def test_samples_are_drawn_at_the_same_time():
    together = threading.Barrier(3, timeout=30)

    class Model:
        def complete(self, messages, *, temperature=None):
            if temperature:
                together.wait()
            return Reply(OTHER_YEAR if temperature else UNSURE, 10, 5)

    answer = fake_guard(samples=3).ask(Model(), "When?")
    assert (answer.report.verdict, answer.report.claims[0].basis) == ("flagged", "samples")
    assert (answer.report.calls, answer.input_tokens) == (4, 40)


def test_exact_copies_of_a_long_answer_are_no_evidence():
    answer = UNSURE + " It is old." * 15
    assert fake_guard(samples=2).ask(ScriptedModel(*[answer] * 3), "When?").report.verdict == "unsure"


@pytest.mark.parametrize("second", [RuntimeError("down"), "", BREAKS_DETECTOR])
def test_a_retry_that_fails_or_cannot_be_checked_never_wins(second):
    answer = fake_guard("retry", retries=1).ask(ScriptedModel(WRONG, second), "How long?")
    assert (answer.text, answer.report.verdict, answer.report.calls) == (WRONG, "flagged", 2)


def test_strict_treats_unchecked_text_as_flagged():
    assert fake_guard("block", strict=True).ask(ScriptedModel("No idea."), "Who?").text == BLOCK_MESSAGE


def test_a_blocked_report_keeps_offsets_and_verdicts_but_no_text():
    answer = fake_guard("block", block_message="No.").ask(ScriptedModel(f"{RIGHT} {WRONG}"), "How long?")
    assert answer.text == "No." and " m long" not in repr(answer)
    assert [(c.start, c.end, c.verdict) for c in answer.report.claims] == [
        (0, 17, "passed"),
        (18, 35, "flagged"),
    ]


def test_raise_fails_closed_and_its_report_survives_a_process_pool():
    with pytest.raises(FlaggedError, match="unchecked") as caught:
        fake_guard("raise").ask(ScriptedModel(BREAKS_DETECTOR), "Where?")
    assert pickle.loads(pickle.dumps(caught.value)).report == caught.value.report
    assert caught.value.report["action"] == "raise"


def test_failures_are_logged_without_any_text(caplog):
    with caplog.at_level(logging.INFO, logger="halluguard"):
        report = fake_guard().ask(ScriptedModel(BREAKS_DETECTOR), "Will it explode?").report
    assert len(caplog.records) == 2 and "explode" not in caplog.text and "crash" not in caplog.text
    assert (report.reason, type(report.error)) == ("The detector failed: RuntimeError.", RuntimeError)


def test_advice_from_a_model_that_cannot_load_reaches_the_report():
    class Offline:
        def check(self, answer, question):
            raise ModelError("Connect once to download it.")

    assert "Connect once" in Guard(None, Offline()).ask(ScriptedModel(RIGHT), "How long?").report.reason


def test_the_timeout_reaches_the_detector():
    guard = fake_guard(timeout=1.5)
    guard.ask(ScriptedModel(RIGHT), "How long?")
    assert guard.stages.detector.timeouts == [1.5]


def test_settings_differ_wherever_results_can():
    guards = [
        fake_guard(),
        fake_guard("block"),
        fake_guard(strict=True),
        fake_guard(samples=1),
        fake_guard(timeout=1),
        fake_guard(max_calls=2),
        fake_guard("revise"),
        fake_guard("revise", reviser=CoVe("joint")),
        fake_guard(samples=1, scorer=NgramScorer(), thresholds=(1, 2)),
    ]
    guards += [Guard(None, FakeDetector()), Guard(FakeRefiner(), None)]
    assert len({json.dumps(guard.settings) for guard in guards}) == len(guards)
    assert fake_guard().settings == guards[0].settings


def test_a_block_drops_the_detectors_error_since_it_can_quote_the_answer():
    answer = fake_guard("block").ask(ScriptedModel(BREAKS_DETECTOR), "Where?")
    assert "crash" not in repr(answer) and "RuntimeError" in answer.report.reason


def test_a_models_name_is_no_model():
    with pytest.raises(InputError, match=r"chat_model\(NAME\)"):
        fake_guard().ask("openai/some-model", "How long?")
