"""Stage 3: the checks against scripted proposals, then the shipped adapter."""

import pytest

from halluguard import Refiner
from halluguard.refine.edits import apply_edits

CHAT = [
    {"role": "user", "content": "Who wrote Dracula?"},
    {"role": "assistant", "content": "Bram Stoker wrote it in 1897."},
]


@pytest.fixture
def rewritten(reckless_model, monkeypatch):
    """Return what becomes of a prompt when the adapter proposes a line and nothing else is changed."""
    monkeypatch.setattr("halluguard.refine.cleaning.tidy", lambda *_: [])
    reckless_model.wild = True

    def refine(prompt, proposal, history=None, **options):
        reckless_model.rewrite = lambda _: proposal
        return Refiner(**options).refine(prompt, history).text

    return refine


@pytest.mark.parametrize(
    ("prompt", "proposal"),
    [
        ("Boiling 6 eggs", "How do I boil eggs?"),
        ("Boiling 6 eggs", "How do I boil 6 duck eggs?"),
        ("Boiling eggs without salt", "How do I boil eggs with salt?"),
        ("Boiling eggs", "How do I not boil eggs?"),
        ("Visiting Nkemelu", "How do I visit nkemelu?"),
        ("Visiting Oslo", "I visit Oslo."),
        ("Why Oslo is cold?", "Is Oslo cold?"),
        ("Choosing tea or milk", "How do I choose tea and milk?"),
        ("Running `ls` twice", "How do I run `ls` twice?"),
        ("Who built it in 1920, no sorry, 1930?", "Who built it in 1920?"),
    ],
)
def test_a_rewrite_that_adds_or_loses_meaning_is_refused(rewritten, prompt, proposal):
    assert rewritten(prompt, proposal, rewriting="bold") == prompt


@pytest.mark.parametrize(
    ("prompt", "proposal", "history"),
    [
        ("A poem about rain", "What is a poem about rain?", None),
        ("boiling eggs at altitude", "How do I boil eggs at altitude?", None),
        ("What about 1898?", "Who wrote Dracula in 1898?", CHAT),
        ("Was it a success?", "Was Dracula a success?", CHAT),
        ("Did they have children?", "Did Bram Stoker have children?", CHAT),
        ("Did Wilde like his work?", "Did Wilde like Bram Stoker's work?", CHAT),
    ],
)
def test_what_could_be_a_wrong_guess_takes_the_bold_setting(rewritten, prompt, proposal, history):
    assert rewritten(prompt, proposal, history) == prompt
    assert rewritten(prompt, proposal, history, rewriting="bold") == proposal


def test_by_default_only_the_name_is_taken_from_a_resolved_follow_up(rewritten):
    proposal = "When did Bram Stoker die in 1897?"
    assert rewritten("When did he die?", proposal, CHAT) == "When did Bram Stoker die?"
    assert rewritten("When did he die?", "When did Oscar Wilde die?", CHAT) == "When did he die?"
    assert rewritten("When did he die?", proposal, CHAT, rewriting="off") == "When did he die?"


def test_a_marker_that_is_an_ordinary_word_retracts_nothing(rewritten):
    assert rewritten("Why is there no water?", "Why is there water?") == "Why is there no water?"


@pytest.mark.parametrize(
    ("typed", "history", "question"),
    [
        ("and when did he die", CHAT, "When did Bram Stoker die?"),
        ("When did the tunnel, no sorry, the canal open?", None, "When did the canal open?"),
        ("Why copper turns green?", None, "Why does copper turn green?"),
    ],
)
def test_the_shipped_adapter(refiner, typed, history, question):
    result = refiner.refine(typed, history)
    assert (result.text, result.stage) == (question, 3)
    assert apply_edits(typed, result.edits) == question
