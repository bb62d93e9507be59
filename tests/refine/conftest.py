import re

import pytest
import torch

from halluguard import Refiner
from halluguard.lm.model import LocalModel
from halluguard.refine.clues import chunks_of
from halluguard.refine.diagnosis import Diagnosis, Tag
from halluguard.refine.lexicon import english
from halluguard.refine.models import Models, Proposal


@pytest.fixture(scope="session")
def refiner():
    return Refiner()


@pytest.fixture
def reckless_model(monkeypatch):
    """A model that wants every repair, so that whatever survives is protected by construction.

    It doubts every unlisted word. Set `wild`, and it also doubts listed ones and wants capitals and commas.
    """

    class Model:
        wild = False

        @staticmethod
        def rewrite(text):
            return "How can I " + re.sub(r"[^a-z ]", "", text.lower()).replace("teh", "the") + "?"

    def tag(chunk):
        wrong = 9.0 if Model.wild or chunk.key not in english() else -9.0
        return Tag(wrong, [0, 1, 0], [0, 1, 0, 0]) if Model.wild else Tag(wrong, [0.6, 0.4, 0], [1, 0, 0, 0])

    def diagnose(self, texts):
        stages = [0, 0, 0, 1] if Model.wild else [0, 0, 1, 0]
        return [
            Diagnosis(stages, [chunk.start for chunk in chunks], list(map(tag, chunks)))
            for chunks in map(chunks_of, texts)
        ]

    def propose(self, task, orders):
        lines = (Model.rewrite(order.text) for order in orders)
        return [Proposal(line, [0.0], [len(line)]) for line in lines]

    def log_probs(self, prefix, trees):
        return [[torch.tensor([100.0 * index]) for index in range(len(tree.branches))] for tree in trees]

    monkeypatch.setattr(LocalModel, "log_probs", log_probs)
    monkeypatch.setattr(Models, "diagnose", diagnose)
    monkeypatch.setattr(Models, "propose", propose)
    return Model
