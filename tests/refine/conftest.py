import pytest
import torch

from halluguard import Refiner
from halluguard.lm.model import LocalModel


@pytest.fixture(scope="session")
def refiner():
    return Refiner()


@pytest.fixture
def reckless_model(monkeypatch):
    """A model that wants every repair, so that whatever survives is protected by construction."""

    def log_probs(self, prefix, trees):
        return [[torch.tensor([100.0 * index]) for index in range(len(tree.branches))] for tree in trees]

    monkeypatch.setattr(LocalModel, "log_probs", log_probs)
