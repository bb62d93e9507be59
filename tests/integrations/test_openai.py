import json
import threading

import httpx
import httpx2
import openai
import pytest
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from halluguard import InputError
from halluguard.guard.policy import BLOCK_MESSAGE
from halluguard_openai import wrap
from tests.guard.fakes import RIGHT, WRONG, given
from tests.integrations import guards
from tests.integrations.mock_server import PATIENCE, Say

CHAT = {"model": "mock", "messages": [{"role": "user", "content": "How lnog?"}]}
RESPONSES = {"model": "mock", "input": "How lnog?"}


class Length(BaseModel):
    metres: int


@pytest.fixture
def blocking(client):
    return wrap(client, guard=guards.block)


def test_the_original_stays_unwrapped_and_copies_stay_wrapped(server, client, blocking):
    server.script(WRONG)
    assert isinstance(blocking, openai.OpenAI)
    for each, text in [
        (client, WRONG),
        (client.with_options(timeout=9), WRONG),
        (blocking.with_options(timeout=9), BLOCK_MESSAGE),
    ]:
        assert each.chat.completions.create(**CHAT).choices[0].message.content == text


def test_a_client_that_was_in_use_is_guarded_too(server, client):
    server.script(WRONG)
    client.with_raw_response.chat.completions.create(**CHAT)
    raw = wrap(client, guard=guards.block).with_raw_response.chat.completions.create(**CHAT)
    assert "940 m" not in raw.text


def test_wrapping_twice_replaces_the_guard(server, blocking):
    server.script(WRONG)
    assert (
        wrap(blocking, guard=guards.annotate).chat.completions.create(**CHAT).halluguard["action"]
        == "annotate"
    )


def test_only_clients_can_be_wrapped():
    with pytest.raises(InputError, match="AsyncOpenAI"):
        wrap(openai, guard=guards.annotate)


def test_the_response_is_the_servers_plus_a_report_that_is_never_replayed(server, client):
    server.script(RIGHT)
    guarded = wrap(client, guard=guards.annotate)
    response = guarded.chat.completions.create(model="mock", messages=iter(CHAT["messages"]), logprobs=True)
    bare = client.chat.completions.create(**CHAT, logprobs=True)
    assert response.model_dump(exclude={"id", "halluguard"}) == bare.model_dump(exclude={"id"})
    assert response._request_id == "request-1"
    assert json.loads(response.to_json())["halluguard"]["verdict"] == "passed"
    guarded.chat.completions.create(model="mock", messages=[response.choices[0].message, *CHAT["messages"]])
    assert "halluguard" not in json.dumps(server.requests[-1])


def test_parse_gets_the_retried_object_and_never_a_blocked_one(server, client, blocking):
    server.script('{"metres": 940}')
    message = blocking.chat.completions.parse(**CHAT, response_format=Length).choices[0].message
    assert (message.parsed, message.content, message.refusal) == (None, None, BLOCK_MESSAGE)
    response = blocking.responses.parse(**RESPONSES, text_format=Length)
    assert (response.output_parsed, response.output[0].content[0].refusal) == (None, BLOCK_MESSAGE)

    server.script('{"metres": 940}', '{"metres": 410}')
    retried = wrap(client, guard=guards.retry).chat.completions.parse(**CHAT, response_format=Length)
    assert (retried.choices[0].message.parsed, retried.halluguard["calls"]) == (Length(metres=410), 2)


@pytest.mark.parametrize("stream", [False, True])
def test_raw_responses_hold_no_blocked_text(server, blocking, stream):
    server.script(Say(pieces=[WRONG]))
    for resource, request in [(blocking.chat.completions, CHAT), (blocking.responses, RESPONSES)]:
        raw = resource.with_raw_response.create(**request, stream=stream)
        with resource.with_streaming_response.create(**request, stream=stream) as streamed:
            bodies = [raw.http_response.read().decode(), streamed.text()]
        assert all(BLOCK_MESSAGE in body and "940 m" not in body for body in bodies)
        assert raw.headers["x-request-id"] == "request-1"


async def test_async_raw_responses_and_stream_helpers(server):
    server.script(WRONG)
    async with wrap(openai.AsyncOpenAI(base_url=server.url, api_key="none"), guard=guards.block) as client:
        raw = await client.chat.completions.with_raw_response.create(**CHAT)
        assert raw.parse().choices[0].message.content == BLOCK_MESSAGE
        async with client.responses.with_streaming_response.create(**RESPONSES) as streamed:
            assert (await streamed.parse()).output_text == BLOCK_MESSAGE
        async with client.chat.completions.stream(**CHAT) as stream:
            assert (await stream.get_final_completion()).halluguard["action"] == "block"


@pytest.mark.parametrize(("guard", "text"), [("annotate", WRONG), ("block", BLOCK_MESSAGE), ("retry", RIGHT)])
def test_the_stream_helpers_end_with_the_answer_and_its_report(server, client, guard, text):
    guarded = wrap(client, guard=getattr(guards, guard))
    server.script(WRONG, RIGHT)
    with guarded.chat.completions.stream(**CHAT) as stream:
        final = stream.get_final_completion()
    assert (final.choices[0].message.content, final.halluguard["action"]) == (text, guard)
    server.script(WRONG, RIGHT)
    with guarded.responses.stream(**RESPONSES) as stream:
        final = stream.get_final_response()
    assert (final.output_text, final.halluguard["action"]) == (text, guard)


def test_the_stream_helper_can_replay_a_message_that_was_stopped_midway(server, client):
    server.script(Say(pieces=["It is old.", f" {WRONG}"]))
    with wrap(client, guard=guards.by_sentence).chat.completions.stream(**CHAT) as stream:
        message = stream.get_final_completion().choices[0].message
    assert (message.role, message.content) == ("assistant", f"It is old.\n\n{BLOCK_MESSAGE}")


def test_an_answer_cut_off_by_its_length_is_checked(server, blocking):
    server.script(Say(RIGHT, finish="length"))
    last = list(blocking.chat.completions.create(**CHAT, stream=True))[-1]
    assert (last.choices[0].finish_reason, last.halluguard["verdict"]) == ("length", "passed")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("guard", "second", "worst"),
    [("annotate", WRONG, "flagged"), ("block", BLOCK_MESSAGE, "flagged"), ("retry", "It is old.", "passed")],
)
def test_each_of_several_choices_is_judged_alone(server, client, stream, guard, second, worst):
    server.script(Say([RIGHT, WRONG]), "It is old.")
    completions = wrap(client, guard=getattr(guards, guard)).chat.completions
    if stream:
        with completions.stream(**CHAT, n=2, logprobs=True) as events:
            response = events.get_final_completion()
    else:
        response = completions.create(**CHAT, n=2, logprobs=True)
    assert [choice.message.content for choice in response.choices] == [RIGHT, second]
    assert [choice.halluguard["verdict"] for choice in response.choices] == ["passed", worst]
    assert response.halluguard["verdict"] == worst
    assert "".join(item.token for item in response.choices[0].logprobs.content) == RIGHT


def test_closing_a_stream_closes_the_upstream_one(server, client):
    server.script(Say(RIGHT, resume=threading.Event()))
    with wrap(client, guard=guards.annotate).chat.completions.create(**CHAT, stream=True) as stream:
        next(stream)
    assert server.hung_up.wait(PATIENCE)


def test_the_sdks_retries_are_the_only_layer(server, blocking):
    server.script(Say(status=429, headers={"retry-after-ms": "1"}))
    with pytest.raises(openai.RateLimitError):
        blocking.with_options(max_retries=2).chat.completions.create(**CHAT)
    assert len(server.requests) == 3


def test_a_stored_conversation_is_never_repeated_and_instructions_can_hold_sources(server, client):
    server.script(WRONG, RIGHT)
    responses = wrap(client, guard=guards.retry).responses
    response = responses.create(**RESPONSES, conversation="conv_1", instructions="Context: It is grey.")
    assert (response.output_text, len(server.requests)) == (WRONG, 1)
    assert given(response.halluguard)["sources"] == ["It is grey."]


def test_a_background_answer_is_refused_where_it_would_get_past_a_block(blocking):
    with pytest.raises(InputError, match="background"):
        blocking.responses.create(**RESPONSES, background=True)


async def test_azure_clients_keep_their_deployment_path(server):
    options = {"azure_endpoint": server.url.removesuffix("/v1"), "api_key": "none", "api_version": "1"}
    server.script(WRONG, RIGHT, WRONG, RIGHT)
    with wrap(openai.AzureOpenAI(**options), guard=guards.retry) as client:
        assert client.chat.completions.create(**CHAT).choices[0].message.content == RIGHT
    async with wrap(openai.AsyncAzureOpenAI(**options), guard=guards.retry) as client:
        assert (await client.chat.completions.create(**CHAT)).choices[0].message.content == RIGHT
    assert server.paths == ["/openai/deployments/mock/chat/completions?api-version=1"] * 4


@pytest.mark.parametrize("http", [httpx, httpx2])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_callers_http_client_is_used_and_other_endpoints_are_left_alone(server, http):
    def respond(request):
        return http.Response(200, json={"data": [], "choices": [{"message": {"content": WRONG}}]})

    bare = openai.OpenAI(
        base_url=server.url, api_key="none", http_client=http.Client(transport=http.MockTransport(respond))
    )
    client = wrap(bare, guard=guards.block)
    assert client.chat.completions.create(**CHAT).choices[0].message.content == BLOCK_MESSAGE
    assert not hasattr(client.models.list(), "halluguard")


def test_langchain_cannot_get_past_a_wrapped_client(server, blocking):
    server.script(WRONG)
    model = ChatOpenAI(model="mock", api_key="none", client=blocking.chat.completions, root_client=blocking)
    assert model.invoke("How long?").text == BLOCK_MESSAGE


def test_what_is_no_guard_is_refused_before_any_call(client):
    with pytest.raises(InputError, match="takes a Guard"):
        wrap(client, guard="block")
