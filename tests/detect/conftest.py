import pytest

from halluguard import Detector


@pytest.fixture(scope="session")
def detector():
    return Detector()
