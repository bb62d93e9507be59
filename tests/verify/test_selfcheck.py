import math

import pytest

from halluguard import InputError
from halluguard.chat import Reply
from halluguard.verify import NgramScorer, PromptScorer, SelfCheck
from tests.guard.fakes import OTHER_YEAR, UNSURE, ScriptedModel


class PackageNgram:
    """The signature and result of the selfcheckgpt package's n-gram class."""

    def predict(self, sentences, passage, sampled_passages):
        scores = [float(passage not in sampled_passages)] * len(sentences)
        return {"sent_level": {"avg_neg_logprob": [], "max_neg_logprob": scores}, "doc_level": {}}


class OtherNames:
    def predict(self, claims, others):
        return (claim not in others for claim in claims)


@pytest.mark.parametrize("scorer", [NgramScorer(), PackageNgram(), OtherNames()])
def test_the_most_consistent_answer_is_returned(scorer):
    model = ScriptedModel(UNSURE, OTHER_YEAR, OTHER_YEAR, "No idea, sorry.")
    result = SelfCheck(scorer).run(model, "When?")
    assert (result.draft, result.answer, result.calls, result.problems) == (UNSURE, OTHER_YEAR, 4, ())
    assert [temperature for _, temperature in model.requests] == [None, 1, 1, 1]


def test_the_draft_wins_a_tie_and_stays_where_it_is_only_scored_or_refuses():
    assert SelfCheck(OtherNames(), 1).run(ScriptedModel(OTHER_YEAR), "When?", UNSURE).answer == UNSURE
    scored = SelfCheck(OtherNames(), 2, choose=False).run(ScriptedModel(*[OTHER_YEAR] * 2), "When?", UNSURE)
    assert (scored.answer, scored.sentences, scored.scores) == (UNSURE, (UNSURE,), (1.0,))
    assert SelfCheck(OtherNames(), 1).run(ScriptedModel(UNSURE), "When?", "No idea.").answer == "No idea."


@pytest.mark.parametrize(
    ("replies", "kept"),
    [
        ([Reply(UNSURE, id="a")] * 3, 0),
        ([Reply(UNSURE, id="a"), *[Reply(OTHER_YEAR, id="b")] * 2], 1),
        ([Reply(UNSURE, id=name) for name in "abc"], 2),
        ([Reply(text, id="constant") for text in (UNSURE, UNSURE, OTHER_YEAR)], 2),
        ([f"{UNSURE} " * 8] * 3, 0),
        ([UNSURE, RuntimeError(), ""], 0),
    ],
)
def test_replays_and_failures_are_no_evidence(replies, kept):
    result = SelfCheck(NgramScorer(), 2).run(ScriptedModel(*replies), "When?")
    assert len(result.samples) == kept
    assert (result.score is None, bool(result.problems)) == (kept == 0, kept < 2)


@pytest.mark.parametrize("predict", [lambda *_: 1 / 0, lambda *_: [0.1, 0.2], lambda *_: ["high"]])
def test_a_scorer_that_fails_costs_the_scores_only(predict):
    scorer = type("Scorer", (), {"predict": predict})()
    result = SelfCheck(scorer, 1, choose=False).run(ScriptedModel(UNSURE, OTHER_YEAR), "When?")
    assert (result.answer, result.scores, len(result.problems)) == (UNSURE, (None,), 1)


@pytest.mark.parametrize("own_judge", [False, True])
def test_the_prompt_scorers_calls_and_chatty_replies_are_reported(own_judge):
    votes = ["No.", "Well, that depends."]
    model = ScriptedModel(UNSURE, OTHER_YEAR, OTHER_YEAR, *votes * (not own_judge))
    scorer = PromptScorer(ScriptedModel(*votes) if own_judge else None)
    result = SelfCheck(scorer, 2, choose=False).run(model, "When?")
    assert (result.scores, result.calls, len(result.problems)) == ((1.0,), 5, 1)


def test_the_prompt_scorer_gives_the_share_of_samples_against():
    def judge(messages):
        prompt = messages[0]["content"]
        return "Hm." if "Why" in prompt else "Yes" if prompt.count("1950") == 2 else "No"

    scores = PromptScorer(ScriptedModel(*[judge] * 4)).predict([UNSURE, "Why."], [UNSURE, OTHER_YEAR, " "])
    assert scores[0] == 0.5 and math.isnan(scores[1])


@pytest.mark.parametrize("scorer", [NgramScorer, "nli", None])
def test_what_is_no_scorer_is_refused(scorer):
    with pytest.raises(InputError, match="predict"):
        SelfCheck(scorer)
