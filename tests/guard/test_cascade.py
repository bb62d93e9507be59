import asyncio
import threading
from types import SimpleNamespace

import pytest

from halluguard import Basis, Check, Claim, FlaggedError, Guard, InputError, Verdict
from halluguard.chat import Reply
from halluguard.detect.calibration import Band, Calibration
from halluguard.guard.dialects import ChatCompletions
from halluguard.guard.options import CallOptions
from halluguard.guard.policy import BLOCK_MESSAGE
from halluguard.guard.second_look import with_margin
from halluguard.verify import CoVe, PromptScorer
from tests.guard.fakes import (
    BREAKS_DETECTOR,
    CONTEXT,
    OTHER_YEAR,
    RIGHT,
    UNSURE,
    WORSE,
    WRONG,
    FakeDetector,
    ScriptedModel,
    fake_guard,
    given,
)

PLAN = "How long is the Orla bridge?"


class Fixed:
    def __init__(self, *scores):
        self.scores, self.seen = list(scores), []

    def predict(self, sentences, sampled_passages):
        self.seen.append((sentences, len(sampled_passages)))
        return [self.scores.pop(0)]


def test_sampling_stops_once_the_claims_are_settled():
    report = fake_guard(samples=8).ask(ScriptedModel(UNSURE, *[OTHER_YEAR] * 8), "When?").report
    assert (report.verdict, report.calls) == ("flagged", 4)


@pytest.mark.parametrize(
    ("last", "verdict", "risk"), [(1, "passed", 0.06), (3, "unsure", 0.5), (5, "flagged", 0.94)]
)
def test_an_own_scorer_reads_the_unsure_claims_and_more_samples_while_it_is_unsure(last, verdict, risk):
    scorer = Fixed(3, last)
    guard = fake_guard(samples=5, scorer=scorer, thresholds=(2, 4))
    report = guard.ask(ScriptedModel(f"It is old. {UNSURE}", *[OTHER_YEAR] * 5), "When?").report
    assert scorer.seen == [([UNSURE], 3), ([UNSURE], 5)]
    assert (report.verdict, report.calls) == (verdict, 6)
    assert [claim.basis for claim in report.claims] == ["knowledge", "samples"]
    assert report.claims[1].risk == pytest.approx(risk, abs=0.01)


@pytest.mark.parametrize(
    ("threshold", "verdicts"), [(1.0, ["passed", "flagged"]), (2.0, ["unsure", "unsure"])]
)
def test_a_verdict_from_samples_has_to_clear_its_threshold_by_a_margin(threshold, verdicts):
    guard = fake_guard(samples=1)  # Its risks of 0.1 and 0.9 are log-odds of 2.2 either way.
    calibration = Calibration(1.0, 0.0, 0.0, (Band(1, -threshold, threshold),))
    guard.stages.detector.probes = {"samples": SimpleNamespace(calibration=calibration)}
    reports = [guard.ask(ScriptedModel(UNSURE, sample), "When?").report for sample in (UNSURE, OTHER_YEAR)]
    assert [report.verdict for report in reports] == verdicts


def test_the_margin_is_on_a_claims_own_score_whatever_the_rest_of_the_answer():
    band, scores = Band(1, -1.0, 1.0), [-6.0, -5.0, -1.4, 1.4, 1.6]
    calibration = Calibration(0.9, 0.3, 0.2, (band,), answer_weight=0.5)
    claims = tuple(
        Claim("", start, start, risk, band.verdict(score), Basis.SAMPLES)
        for start, (score, risk) in enumerate(zip(scores, calibration.claim_risks(scores), strict=True))
    )
    check = with_margin(Check(Verdict.UNSURE, 0.5), Check(Verdict.FLAGGED, 0.9, None, claims), calibration)
    assert [claim.verdict for claim in check.claims] == ["passed", "passed", "unsure", "unsure", "flagged"]


def test_a_scorer_that_fails_leaves_the_claim_unsure():
    guard = fake_guard("block", samples=1, scorer=Fixed(), thresholds=(2, 4))
    report = guard.ask(ScriptedModel(UNSURE, OTHER_YEAR), "When?").report
    assert (report.verdict, report.problems) == ("unsure", ("scoring: IndexError.",))


def test_the_prompt_scorers_requests_count():
    guard = fake_guard(samples=1, scorer=PromptScorer(), thresholds=(0.3, 0.7))
    answer = guard.ask(ScriptedModel(UNSURE, OTHER_YEAR, "No."), "When?")
    assert (answer.report.verdict, answer.report.calls, answer.input_tokens) == ("flagged", 3, 30)


def test_samples_that_cannot_be_read_cost_no_verdict():
    class English(FakeDetector):
        def check(self, answer, question, samples=None):
            return Check(Verdict.UNCHECKED, None) if samples else super().check(answer)

    report = Guard(None, English(), samples=1).ask(ScriptedModel(UNSURE, "Née en 1950."), "When?").report
    assert report.verdict == "unsure" and len(report.problems) == 1


def test_a_model_that_refuses_to_sample_and_repeats_itself_gives_no_evidence():
    refusal = ValueError()
    refusal.status_code = 400
    report = (
        fake_guard(samples=2).ask(ScriptedModel(UNSURE, refusal, refusal, UNSURE, UNSURE), "When?").report
    )
    assert (report.verdict, report.calls) == ("unsure", 5)


@pytest.mark.parametrize(("on_flag", "answer"), [("annotate", UNSURE), ("retry", WRONG), ("revise", WRONG)])
@pytest.mark.parametrize("most", range(1, 8))
def test_no_call_goes_over_its_budget_of_requests(on_flag, answer, most):
    model = ScriptedModel(answer, *[f"{WORSE}\nHow long is it?\nHow old is it?\nHow wide is it?"] * 20)
    report = fake_guard(on_flag, samples=6, retries=9, max_calls=most).ask(model, "How long?").report
    assert report.calls == len(model.requests) <= most


def test_a_tight_budget_cuts_questions_and_not_the_revision():
    model = ScriptedModel(WRONG, f"{PLAN}\nHow old is it?", "410 m.", RIGHT)
    assert fake_guard("revise", max_calls=4).ask(model, "How long?").text == RIGHT
    report = fake_guard("revise", max_calls=3).ask(ScriptedModel(WRONG), "How long?").report
    assert (report.calls, report.problems) == (1, ("plan: the budget of calls ran out.",))


def test_a_sample_that_hangs_is_given_up_and_the_others_count():
    release = threading.Event()
    model = ScriptedModel(UNSURE, lambda _: release.wait(30), OTHER_YEAR)
    report = fake_guard(samples=2, max_seconds=0.5).ask(model, "When?").report
    release.set()
    assert (report.verdict, given(report.to_dict())["samples"], report.calls) == ("flagged", 1, 3)
    assert report.problems == ("sample: the budget of seconds ran out.",)


async def test_an_async_sample_that_hangs_is_cancelled():
    cancelled = []

    async def send(request):
        try:
            await asyncio.sleep(30)
        finally:
            cancelled.append(True)

    call = fake_guard(samples=2, max_seconds=0.5).begin(ChatCompletions(), {"messages": []}, CallOptions())
    response = await call.afinish({"choices": [{"message": {"content": UNSURE}}]}, send)
    assert (response["halluguard"]["verdict"], cancelled) == ("unsure", [True, True])


def test_no_request_is_made_once_the_seconds_are_spent():
    assert fake_guard("revise", max_seconds=0).ask(ScriptedModel(WRONG), "How long?").report.calls == 1


def test_only_flagged_claims_are_verified_and_against_the_context():
    model = ScriptedModel(f"It is grey. {WRONG}", PLAN, "410 m.", RIGHT)
    guard = fake_guard("revise", reviser=CoVe(retriever=lambda query: ["From the web."]))
    answer = guard.ask(model, "How long?", context=CONTEXT)
    assert (answer.text, given(answer.report.to_dict())["context"]) == (RIGHT, CONTEXT)
    assert f"Statements to verify:\n{WRONG}\n" in model.prompts[1]
    assert CONTEXT in model.prompts[2] and "web" not in model.prompts[2]


@pytest.mark.parametrize(
    "revision", [WORSE, BREAKS_DETECTOR, "Sure, happy to help!", Reply(RIGHT, truncated=True)]
)
def test_a_revision_that_is_no_safer_is_not_delivered(revision):
    answer = fake_guard("revise").ask(ScriptedModel(WRONG, PLAN, "410 m.", revision), "How long?")
    assert (answer.text, answer.report.verdict, len(answer.report.problems)) == (WRONG, "flagged", 1)


def test_a_revision_may_admit_ignorance_and_is_then_unchecked():
    answer = fake_guard("revise").ask(ScriptedModel(WRONG, PLAN, "I don't know.", "No idea."), "How long?")
    assert (answer.text, answer.report.verdict) == ("No idea.", "unchecked")


def test_a_revision_is_checked_against_the_samples_that_flagged_the_draft():
    model = ScriptedModel(UNSURE, OTHER_YEAR, "When was she born?", "In 1981.", OTHER_YEAR)
    answer = fake_guard("revise", samples=1).ask(model, "When?")
    assert (answer.text, answer.report.verdict, answer.report.calls) == (OTHER_YEAR, "passed", 5)


def test_a_revisions_offsets_fit_the_delivered_text():
    answer = fake_guard("revise").ask(ScriptedModel(WRONG, PLAN, "410 m.", f"\n\n{RIGHT}"), "How long?")
    (claim,) = answer.report.claims
    assert answer.text[claim.start : claim.end] == RIGHT


def test_revise_fails_closed():
    assert fake_guard("revise").ask(ScriptedModel(BREAKS_DETECTOR), "Where?").text == BLOCK_MESSAGE


def chain_giving(answer, seen):
    def chain(inputs):
        seen.append(inputs)
        return inputs | {
            "baseline_response": WORSE,
            "verification_answers": [WRONG],
            "notes": WRONG,
            "final_answer": answer,
        }

    return chain


@pytest.mark.parametrize("on_flag", ["annotate", "retry", "revise"])
def test_a_chain_runs_once_between_the_refiner_and_the_detector(on_flag):
    seen = []
    result = fake_guard(on_flag, samples=2).ask_chain(
        chain_giving(WRONG, seen), {"original_question": "How lnog?", "user": 7}
    )
    assert seen == [{"original_question": "How long?", "user": 7}]
    assert (result["original_question"], result["final_answer"]) == ("How lnog?", WRONG)
    assert (result["halluguard"]["verdict"], result["halluguard"]["action"]) == ("flagged", "annotate")


def test_a_blocked_chain_gives_none_of_its_text():
    result = fake_guard("block").ask_chain(chain_giving(WRONG, []), "How long?")
    assert result["final_answer"] == BLOCK_MESSAGE and " m long" not in repr(result)
    with pytest.raises(FlaggedError):
        fake_guard("raise").ask_chain(chain_giving(WRONG, []), "How long?")


@pytest.mark.parametrize(
    ("chain", "question"), [(lambda _: "text", "Why?"), (dict, {"q": "Why?"}), (7, "Why?")]
)
def test_a_chain_without_the_keys_is_refused(chain, question):
    with pytest.raises(InputError):
        fake_guard().ask_chain(chain, question)
