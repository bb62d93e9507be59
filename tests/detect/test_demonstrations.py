from dataclasses import replace
from types import SimpleNamespace

import torch

from halluguard.detect.claims import Span
from halluguard.detect.layout import Demonstration
from halluguard.detect.reader import Reader, Request, label_margins
from halluguard.detect.training.demonstrations import choose_prompt
from halluguard.lm.packing import TreeStates


class Credulous:
    """Believes every statement. A token is a character, and its state is its code."""

    device = torch.device("cpu")
    tokenizer = SimpleNamespace(
        start=[],
        encode=lambda text: list(map(ord, text)),
        encode_with_offsets=lambda text: SimpleNamespace(
            ids=list(map(ord, text)), offsets=[(0, 1)] * len(text)
        ),
    )

    def __init__(self):
        self.texts = []

    def log_probs(self, prefix, trees):
        return [[torch.full([len(true)], -1.0), torch.full([len(false)], -2.0)] for _, (true, false) in trees]

    def read(self, prefix, trees, layers):
        self.texts += ["".join(map(chr, [*prefix, *trunk, *branch])) for trunk, (branch,) in trees]
        return [TreeStates(torch.tensor(trunk), [torch.tensor(branch)]) for trunk, (branch,) in trees]


def pool(true, false):
    shots = [Demonstration(f"Shot {number}.", number < 2) for number in range(4)]
    return shots + [Demonstration(f"Fact {number}.", number < true) for number in range(true + false)]


def corrections(prompt):
    return sum(shown.is_correction for shown in prompt.demonstrations), len(prompt.demonstrations)


def test_the_ratio_sets_how_many_triplets_are_mistakes():
    made = [choose_prompt(Credulous(), pool(6, 6), 4, ratio) for ratio in (0, 0.25, 0.5, 1)]
    assert list(map(corrections, made)) == [(0, 4), (1, 4), (2, 4), (4, 4)]


def test_a_model_that_seldom_errs_is_asked_more_and_no_mistake_is_made_up(caplog):
    reserve = [Demonstration(f"Spare {number}.", number != 40) for number in range(100)]
    assert corrections(choose_prompt(Credulous(), pool(9, 1), 4, reserve=reserve)) == (2, 4)
    assert not caplog.text
    assert corrections(choose_prompt(Credulous(), pool(9, 1), 4)) == (1, 4)
    assert "1 corrections in 4 triplets, not 2" in caplog.text


def test_a_label_is_not_punished_for_its_length():
    model = Credulous()
    model.log_probs = lambda _, trees: [[torch.full([2], -1.0), torch.full([4], -0.75)] for _ in trees]
    assert label_margins(model, [], [[1]]) == [-0.25]


def test_two_passes_read_a_fresh_draw_and_the_models_own_prediction():
    model = Credulous()
    prompt = choose_prompt(model, pool(6, 6), 4, literal=True)
    reader = Reader(model, prompt.demonstrations, [-1], prompt.two_pass)
    requests = [Request(Span(0, 7, f"Fact {number}."), evidence="A leaflet.") for number in range(12)]
    readings = {request: found for step in reader.read(requests) for request, found in step.items()}
    for number, text in enumerate(model.texts):
        assert text.endswith(f"Source: A leaflet.\nStatement: Fact {number}. Prediction: True Correct:")
        assert text.count("True Correct: True") == text.count("True Correct: False") == 2
        assert text.count(f"Fact {number}.") == 1
    assert len({text.partition("Source")[0] for text in model.texts}) > 9
    assert "".join(map(chr, readings[requests[3]].source)) == "Source: A leaflet.\n"
    assert "".join(map(chr, readings[requests[3]].states)) == " Fact 3."

    list(reader.read(requests[3:4]))
    assert model.texts[-1] == model.texts[3]
    list(Reader(model, prompt.demonstrations, [-1], replace(prompt.two_pass, seed=1)).read(requests[3:4]))
    assert model.texts[-1] != model.texts[3]
