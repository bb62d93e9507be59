import pytest

from tests.serve.fakes import serving


@pytest.fixture(autouse=True)
def no_key_in_the_environment(monkeypatch):
    monkeypatch.delenv("HALLUGUARD_API_KEY", raising=False)


@pytest.fixture(scope="session")
def running_service():
    with serving(queue=20, max_body=5000) as server:
        yield server


@pytest.fixture
def service(running_service):
    yield running_service
    running_service.detector.may_finish.set()
    running_service.detector.failure = None
    running_service.detector.calls.clear()
    running_service.refiner.calls.clear()


@pytest.fixture(scope="session")
def keyed_service():
    with serving(api_key="open-sesame") as server:
        yield server
