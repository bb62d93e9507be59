import json

import openai
import pytest

from tests.integrations import guards
from tests.integrations.mock_server import MockServer
from tests.integrations.processes import PROXY_KEY, litellm_proxy


@pytest.fixture(scope="session")
def server():
    with MockServer() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def client(server):
    with openai.OpenAI(base_url=server.url, api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture(scope="session")
def proxy(server, tmp_path_factory):
    """A client of a real LiteLLM proxy process. A request names its guard in `guardrails`."""

    def guardrail(name, guard, **options):
        options |= {"guardrail": "halluguard_litellm.HalluGuardrail", "mode": ["pre_call", "post_call"]}
        return {"guardrail_name": name, "litellm_params": options | {"halluguard": guard}}

    model = {"model": "openai/mock", "api_base": server.url, "api_key": "none"}
    config = {
        "model_list": [{"model_name": "mock", "litellm_params": model}],
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        "guardrails": [
            *(guardrail(name, f"{guards.__name__}:{name}") for name in guards.NAMES),
            guardrail("locked", f"{guards.__name__}:block", halluguard_call_options=False),
            guardrail("from-options", {"refiner": None, "detector": None}),
        ],
    }
    folder = tmp_path_factory.mktemp("proxy")
    (folder / "config.yaml").write_text(json.dumps(config))
    with (
        litellm_proxy(folder / "config.yaml", folder / "log") as url,
        openai.OpenAI(base_url=url, api_key=PROXY_KEY, max_retries=0) as client,
    ):
        yield client
