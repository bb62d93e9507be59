import threading
from types import SimpleNamespace

import openai
import pytest
from pydantic import BaseModel

import halluguard_litellm
from halluguard import InputError
from halluguard.chat.litellm_import import import_litellm
from halluguard.guard.policy import BLOCK_MESSAGE
from tests.guard.fakes import OTHER_YEAR, RIGHT, UNSURE, WRONG
from tests.integrations import guards
from tests.integrations.mock_server import PATIENCE, Say

MESSAGES = [{"role": "user", "content": "How lnog?"}]


@pytest.fixture
def complete(server):
    def complete(guard, messages=MESSAGES, **options):
        return halluguard_litellm.completion(
            "openai/mock", messages, guard=guard, api_base=server.url, api_key="none", **options
        )

    return complete


def chat(proxy, guardrail, halluguard=None, **options):
    extra = {"guardrails": [guardrail], "halluguard": halluguard}
    return proxy.chat.completions.create(model="mock", messages=MESSAGES, extra_body=extra, **options)


def test_the_response_is_litellms_own_and_its_message_can_be_replayed(server, complete):
    server.script(RIGHT)
    response = complete(guards.annotate)
    assert isinstance(response, import_litellm().ModelResponse)
    assert response._hidden_params["custom_llm_provider"] == "openai"
    again = complete(guards.annotate, [*MESSAGES, response.choices[0].message, *MESSAGES])
    assert again.halluguard["refinement"]["text"] == "How long?"


def test_a_blocked_structured_answer_is_a_refusal(server, complete):
    class Length(BaseModel):
        metres: int

    server.script('{"metres": 940}')
    message = complete(guards.block, response_format=Length).choices[0].message
    assert message.content is None and BLOCK_MESSAGE in message.model_dump_json()


def test_samples_never_come_from_the_cache(server, complete, monkeypatch):
    litellm = import_litellm()
    monkeypatch.setattr(litellm, "cache", litellm.Cache())
    server.script(UNSURE, OTHER_YEAR)
    complete(guards.sampling, temperature=1.0)
    assert complete(guards.sampling, temperature=1.0).halluguard["verdict"] == "flagged"
    assert len(server.requests) == 1 + 3 + 3


def test_closing_a_stream_closes_the_upstream_one(server, complete):
    server.script(Say(RIGHT, resume=threading.Event()))
    with complete(guards.annotate, stream=True) as stream:
        next(stream)
    assert server.hung_up.wait(PATIENCE)


def test_the_report_arrives_when_the_proxy_drops_the_usage_chunk(server, proxy):
    server.script(WRONG)
    last = list(chat(proxy, "block", stream=True))[-1]
    assert (last.choices[0].finish_reason, last.halluguard["action"], last.usage) == ("stop", "block", None)


def test_the_proxy_judges_each_choice(server, proxy):
    server.script(Say([RIGHT, WRONG]))
    choices = chat(proxy, "block", n=2).choices
    assert [(c.message.content, c.halluguard["verdict"]) for c in choices] == [
        (RIGHT, "passed"),
        (BLOCK_MESSAGE, "flagged"),
    ]


def test_a_client_that_hangs_up_frees_the_proxys_upstream(server, proxy):
    server.script(Say(RIGHT, resume=threading.Event()))
    with chat(proxy, "annotate", stream=True) as stream:
        next(stream)
    assert server.hung_up.wait(PATIENCE)


def test_a_config_can_give_the_guards_options(server, proxy):
    server.script(WRONG)
    assert chat(proxy, "from-options").halluguard["reason"] == "The detector is turned off."


def test_a_gateway_can_forbid_skipping(server, proxy):
    server.script(WRONG)
    with pytest.raises(openai.BadRequestError, match="takes no halluguard option"):
        chat(proxy, "locked", {"skip": True})
    assert chat(proxy, "locked").choices[0].message.content == BLOCK_MESSAGE


@pytest.mark.parametrize("path", ["/completions", "/messages"])
def test_a_route_that_cannot_be_checked_is_no_way_round_a_block(server, proxy, path):
    server.script(WRONG)
    body = {
        "model": "mock",
        "prompt": "How long?",
        "messages": MESSAGES,
        "max_tokens": 9,
        "guardrails": ["block"],
    }
    with pytest.raises(openai.BadRequestError, match="cannot be checked"):
        proxy.post(path, body=body, cast_to=object)
    assert server.requests == []


async def test_a_retry_keeps_what_a_later_guardrail_masked(monkeypatch):
    guardrail, sent = halluguard_litellm.HalluGuardrail(guards.retry, guardrail_name="guard"), []
    litellm = import_litellm()

    async def route_request(request, *routing):
        sent.append(request["messages"])
        return litellm.acompletion(**request, mock_response=RIGHT)

    monkeypatch.setattr("litellm.proxy.route_llm_request.route_request", route_request)
    # The real module takes seconds to import, and the tests on the proxy's process cover it.
    no_server = SimpleNamespace(llm_router=None, user_model=None)
    monkeypatch.setattr("litellm.proxy.proxy_server", no_server, raising=False)
    data = await guardrail.async_pre_call_hook(
        None, None, {"model": "openai/mock", "messages": MESSAGES}, "acompletion"
    )
    data["messages"] = [{"role": "user", "content": "<MASKED>"}]
    first = litellm.ModelResponse(choices=[{"message": {"content": WRONG}}])
    response = await guardrail.async_post_call_success_hook(data, None, first)
    assert (sent, response.choices[0].message.content) == ([data["messages"]], RIGHT)


async def test_an_answer_is_checked_even_if_another_hook_replaced_the_metadata():
    guardrail = halluguard_litellm.HalluGuardrail(guards.block, guardrail_name="guard")
    first = import_litellm().ModelResponse(choices=[{"message": {"content": WRONG}}])
    key = SimpleNamespace(request_route="/v1/chat/completions")
    response = await guardrail.async_post_call_success_hook({"messages": MESSAGES}, key, first)
    assert response.choices[0].message.content == BLOCK_MESSAGE


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"halluguard": {"on_flagg": "block"}}, "on_flag"),
        ({"halluguard": {"detector": "big"}}, "null"),
        ({"halluguard": "json:loads"}, "module:name"),
        ({"event_hook": "pre_call"}, "both hooks"),
    ],
)
def test_a_config_that_cannot_work_is_refused_at_start(options, advice):
    with pytest.raises(InputError, match=advice):
        halluguard_litellm.HalluGuardrail(**options)


def test_a_block_removes_the_copies_that_some_providers_keep(complete, monkeypatch):
    litellm = import_litellm()
    original = litellm.ModelResponse(choices=[{"message": {"content": WRONG}}], grounding=[WRONG])
    original._hidden_params = {"original_response": [WRONG], "grounding": [WRONG], "response_cost": 0.5}
    monkeypatch.setattr(litellm, "completion", lambda **request: original)
    response = complete(guards.block)
    assert "940 m" not in response.model_dump_json() and response._hidden_params == {"response_cost": 0.5}
    assert original._hidden_params["grounding"] == original.grounding == [WRONG]
