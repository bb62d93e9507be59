import pytest

from halluguard.evaluate import evaluate
from tests.evaluate import fakes


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Evaluate the capitals in the test's folder, with no real model."""
    monkeypatch.setattr("halluguard.refine.Refiner", fakes.Refiner)

    def run(arms=None, rows=fakes.ROWS, **options):
        return evaluate(rows, arms, **{"out": tmp_path, "judge": "none", "risk": False} | options)

    return run
