"""The loop around the adapter, whose lines are scripted here."""

import pytest

from halluguard import Check, Guard, Refiner, Verdict
from halluguard.refine.models import Models, Proposal
from halluguard.refine.tasks import reflection

PROMPT = "Can a CRF label words?"
RIGHT, WRONG = "Conditional random field, a model of sequences.", "Case report form, a record of a trial."


class Detector:
    def __init__(self, verdict):
        self.verdict, self.claims = verdict, []

    def check(self, answer, question=None):
        self.claims.append(answer)
        return Check(self.verdict, 0.5)


@pytest.fixture
def adapter(monkeypatch):
    """`lines` holds the line and the log-probability of each token for the first, second... choice."""

    class Script:
        lines = ((WRONG + reflection(), -2.0), (RIGHT + reflection(), -1.0))
        asked = 0

    def propose(self, task, orders):
        Script.asked += len(orders)
        lines = (Script.lines[order.first_choice % len(Script.lines)] for order in orders)
        return [Proposal(line, [log_prob], [1]) for line, log_prob in lines]

    monkeypatch.setattr(Models, "propose", propose)
    return Script


def describer(**options):
    return Refiner(cleaning=False, generate=True, **options)


def test_the_lowest_perplexity_wins_and_is_marked_as_background(adapter):
    result = describer().refine(PROMPT)
    assert result.text == PROMPT
    assert result.prompt == f"{PROMPT}\n\nBackground (not written by the user):\n- CRF: {RIGHT}"


def test_without_ranking_the_first_that_passes_is_taken(adapter):
    assert describer(ranking=False).refine(PROMPT).descriptions == (f"CRF: {WRONG}",)


@pytest.mark.parametrize(
    "poor",
    [
        WRONG + reflection(sufficient=False),
        WRONG + reflection(concise=False),
        WRONG,
        "Hidden Markov model, a model of sequences." + reflection(),
        "",
    ],
)
def test_a_poor_description_leads_to_another_round_and_then_to_none(adapter, poor):
    adapter.lines = [(poor, 0.0), (poor, 0.0), (RIGHT + reflection(), -1.0)]
    assert describer().refine(PROMPT).descriptions == (f"CRF: {RIGHT}",)
    adapter.lines = [(poor, 0.0)]
    assert describer().refine(PROMPT).prompt == PROMPT


@pytest.mark.parametrize("verdict", list(Verdict))
def test_a_guard_hands_in_its_detector_and_only_what_passes_is_kept(adapter, verdict):
    detector, refiner = Detector(verdict), describer()
    result = Guard(refiner, detector).stages.refine(PROMPT, [], resumed=False)
    assert detector.claims == [f"CRF stands for {RIGHT}"]
    assert bool(result.descriptions) == (verdict == Verdict.PASSED)
    assert refiner.refine(PROMPT).descriptions


def test_a_description_is_made_once(adapter):
    refiner = describer()
    first, second = refiner.refine_many([PROMPT, PROMPT])
    assert first == second == refiner.refine(PROMPT)
    assert adapter.asked == 2


@pytest.mark.parametrize(
    ("prompt", "options"),
    [
        ("What is a CRF?", {}),
        ("Can a conditional random field, or CRF, label words?", {}),
        ("A CRF is a kind of model. " * 40 + f"\n{PROMPT}", {}),
        ("Can `CRF` label words on TV, or NOT?", {}),
        (PROMPT, {"glossary": {"CRF": ""}}),
        (PROMPT, {"glossary": {"CRF": "A model."}, "descriptions": False}),
    ],
    ids=["asked about", "spelt out", "in the sources", "no term", "in the glossary", "turned off"],
)
def test_nothing_is_generated_where_it_is_not_needed(adapter, prompt, options):
    assert describer(**options).refine(prompt).prompt == prompt
    assert adapter.asked == 0


def test_generation_is_opt_in(adapter):
    assert Refiner(cleaning=False).refine(PROMPT).prompt == PROMPT
