import math

import pytest
import torch
import transformers
from sklearn.linear_model import LogisticRegression

from halluguard.detect.baselines import classifiers, states
from halluguard.detect.baselines.entropy import semantic_entropy
from halluguard.detect.layout import Demonstration
from halluguard.detect.method import Head
from halluguard.detect.training.demonstrations import Prompt
from halluguard.detect.training.optimisation import SCHEDULES
from halluguard.lm.model import LocalModel
from halluguard.lm.passes import OUTPUT
from tests.lm.tiny import save_tiny

ITEMS = [Demonstration("The room is red.", False), Demonstration("It is green.", True)]
PROMPT = Prompt((Demonstration("It was red.", True, predicted=False),))
OPENING = (
    "Decide whether each statement or answer is true. Each prediction is followed by the correct label.\n\n"
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return LocalModel(save_tiny(tmp_path_factory.mktemp("llama")), None, torch.device("cpu"), "fp32")


@pytest.fixture(scope="module")
def plainly(model):
    network = transformers.AutoModelForCausalLM.from_pretrained(model.name).requires_grad_(False)

    def run(*pieces):
        ids = torch.tensor([[token for piece in pieces for token in model.tokenizer.encode(piece)]])
        return network(ids, labels=ids, output_hidden_states=True)

    return run


@pytest.mark.parametrize(
    ("view", "text"),
    [
        (states.bare, "{}"),
        (states.prism, "Does the statement '{}' accurately reflect the truth?"),
        (
            lambda model, *rest: states.prompted(model, PROMPT, *rest)["cue"],
            OPENING + "Statement: It was red. Prediction: False Correct: True\n\n|Statement: {} Prediction:",
        ),
        (
            lambda model, *rest: states.prompted(model, states.without_feedback(PROMPT), *rest)["cue"],
            OPENING + "Statement: It was red. Prediction: True\n\n|Statement: {} Prediction:",
        ),
    ],
)
def test_each_view_is_the_last_state_of_its_text(model, plainly, view, text):
    expected = [plainly(*text.format(item.statement).split("|")).hidden_states[-1][:, -1] for item in ITEMS]
    torch.testing.assert_close(view(model, ITEMS, [OUTPUT]), torch.stack(expected), atol=1e-4, rtol=1e-3)


def test_surprise_is_the_models_own_loss(model, plainly):
    expected = torch.stack([plainly(item.statement).loss for item in ITEMS])
    torch.testing.assert_close(states.surprise(model, ITEMS), expected)


def test_the_judge_scores_higher_where_it_would_say_false(model, monkeypatch):
    monkeypatch.setattr(model, "log_probs", lambda _, trees: [[torch.tensor([-3.0]), torch.tensor([-1.0])]])
    assert states.judge(model, PROMPT, ITEMS[:1]).tolist() == [2]


def clouds(rows, seed):
    wrong = torch.arange(rows) % 3 == 0
    points = 5 + torch.randn(rows, 1, 8, generator=torch.Generator().manual_seed(seed))
    points[wrong, :, :2] += 4
    return points, wrong


def test_every_classifier_tells_two_clouds_apart():
    (points, wrong), (asked, truth) = clouds(120, 0), clouds(60, 1)
    torch.manual_seed(0)
    for scores in (
        classifiers.mass_mean(points, wrong, asked),
        classifiers.best_threshold(points[:, 0, 0], wrong, asked[:, 0, 0]),
        classifiers.probe(Head.MLP, points, wrong, asked),
        classifiers.probe(Head.POOLED, points.repeat(1, 3, 1), wrong, asked.repeat(1, 3, 1)),
    ):
        assert ((scores > 0) == truth).float().mean() > 0.9


def test_the_linear_head_is_penalised_logistic_regression():
    points, wrong = clouds(120, 0)
    scaled = ((points - points.mean(0)) / points.std(0))[:, 0]
    expected = LogisticRegression(C=1 / SCHEDULES[Head.LINEAR].weight_decay / 8 / 120).fit(scaled, wrong)
    scores = classifiers.probe(Head.LINEAR, points, wrong, points)
    assert scores.tolist() == pytest.approx(expected.decision_function(scaled).tolist(), abs=0.02)


def test_the_variance_ratio_is_the_share_along_the_labels():
    points = torch.tensor([[-2.0, -1], [-2, 1], [2, -1], [2, 1]])
    assert classifiers.variance_ratio(points, torch.tensor([False, False, True, True])) == pytest.approx(0.8)


def test_only_answers_that_entail_each_other_share_a_meaning():
    def entails(premise, hypothesis):
        return set(hypothesis.split()) <= set(premise.split())

    assert semantic_entropy("Where?", ["in Lyon", "Lyon in"], entails) == 0
    assert semantic_entropy("Where?", ["in Lyon", "in old Lyon"] * 2, entails) == pytest.approx(math.log(2))
