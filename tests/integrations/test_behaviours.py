"""One suite for every adapter: sync and async, plain and streamed, over HTTP on loopback."""

import asyncio
import copy
import itertools
import json
import threading
from functools import partial

import openai
import pytest

from halluguard import FlaggedError, InputError
from halluguard.guard.policy import BLOCK_MESSAGE
from tests.guard.fakes import BREAKS_DETECTOR, CONTEXT, OTHER_YEAR, RIGHT, UNSURE, WORSE, WRONG, given
from tests.integrations import guards, routes
from tests.integrations.mock_server import PATIENCE, Say

QUESTION = "How long is the bridge?"
CALL = ("measure", {"bridge": "Orla"})
IN_PROCESS = {
    "langchain": routes.LangChain,
    "langchain_responses": partial(routes.LangChain, use_responses_api=True),
    "openai": routes.OpenAIChat,
    "openai_responses": routes.OpenAIResponses,
    "litellm": routes.LiteLLM,
}
PROXIED = {"proxy": routes.ProxyChat, "proxy_responses": routes.ProxyResponses}
ROUTES = [
    *(
        f"{name}-{way}-{form}"
        for name in IN_PROCESS
        for way in ("sync", "async")
        for form in ("plain", "stream")
    ),
    *(f"{name}-sync-{form}" for name in PROXIED for form in ("plain", "stream")),
]


def only(*words, but="-none-"):
    names = [name for name in ROUTES if set(words) <= set(name.split("-")) and but not in name]
    return pytest.mark.parametrize("route", names, indirect=True)


every_route = only()
every_adapter = only("sync", "plain")
"""For what the pipeline decides, where other tests cover the same requests streamed and async."""


@pytest.fixture(scope="module")
def runner():
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        yield runner


@pytest.fixture(scope="module")
def made():
    return {}


@pytest.fixture
def route(request, server, runner, made):
    name, way, form = request.param.split("-")
    if request.param not in made:
        target = request.getfixturevalue("proxy") if name in PROXIED else server.url
        mode = {"is_async": way == "async", "streams": form == "stream"}
        made[request.param] = (IN_PROCESS | PROXIED)[name](target, runner, **mode)
    return made[request.param]


def sent(request):
    return json.dumps(request.get("messages") or request["input"])


@every_route
def test_the_prompt_is_refined_and_the_answer_reported_on(route, server):
    server.script(WRONG)
    messages = [
        {"role": "user", "content": "Is the Nile lnog?"},
        {"role": "assistant", "content": "Yes."},
        {"role": "user", "content": "How lnog is the bridge?"},
    ]
    before = copy.deepcopy(messages)
    delivered = route.ask("annotate", messages)

    (request,) = server.requests
    assert QUESTION in sent(request) and "Is the Nile lnog?" in sent(request)
    assert "halluguard" not in json.dumps(request)
    assert messages == before
    assert (delivered.text, delivered.tokens) == (WRONG, 15)
    report = delivered.report
    assert (report["verdict"], report["action"], report["calls"]) == ("flagged", "annotate", 1)
    assert report["refinement"]["text"] == given(report)["question"] == QUESTION
    assert report["claims"][0]["text"] == WRONG
    assert json.loads(json.dumps(report)) == report


@every_route
def test_text_beside_an_image_is_refined_and_the_image_is_intact(route, server):
    server.script(RIGHT)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}
    content = [{"type": "text", "text": "How lnog is the bridge?"}, image]
    route.ask("annotate", [{"role": "user", "content": content}])
    assert QUESTION in sent(server.requests[0]) and image["image_url"]["url"] in sent(server.requests[0])
    assert content[0]["text"] == "How lnog is the bridge?"


@every_route
@pytest.mark.parametrize("guard", ["sampling", "retry", "strict"])
def test_a_tool_call_is_intact_unchecked_and_not_repeated(route, server, guard):
    server.script(Say(tool=CALL))
    delivered = route.ask(guard, QUESTION)
    assert (delivered.text, delivered.tool_calls) == ("", [CALL])
    assert (delivered.report["verdict"], len(server.requests)) == ("unchecked", 1)


@every_route
def test_a_block_keeps_the_tool_call_beside_the_text(route, server):
    server.script(Say(WRONG, tool=CALL))
    delivered = route.ask("block", QUESTION)
    assert (delivered.text, delivered.tool_calls) == (BLOCK_MESSAGE, [CALL])


@only("stream")
@pytest.mark.parametrize("guard", ["annotate", "block"])
def test_chunks_that_cut_a_number_are_one_claim(route, server, guard):
    server.script(Say(pieces=["Ly", "on is 3", ".", "5 km away."]))
    delivered = route.ask(guard, QUESTION)
    assert (
        [claim["text"] for claim in delivered.report["claims"]]
        == [delivered.text]
        == ["Lyon is 3.5 km away."]
    )
    assert delivered.tokens == 15


@only("stream")
def test_annotate_forwards_a_token_before_the_next_is_written(route, server):
    resume, was_early = threading.Event(), []
    server.script(Say(pieces=["Quite", " long."], resume=resume))

    def on_item(item):
        if "Quite" in repr(item) and not resume.is_set():
            was_early.append(not server.resumed.is_set())
            resume.set()

    assert route.ask("annotate", QUESTION, on_item=on_item).text == "Quite long."
    assert was_early == [True]


@every_route
def test_blocked_text_is_nowhere_in_what_the_caller_gets(route, server):
    server.script(Say(pieces=["The span is 940 m", " overall."]))
    delivered = route.ask("block", QUESTION, logprobs=True, top_logprobs=1)
    assert "940 m" not in route.everything() and "overall" not in route.everything()
    assert (delivered.text, delivered.tokens, delivered.report["action"]) == (BLOCK_MESSAGE, 15, "block")
    (claim,) = delivered.report["claims"]
    assert (claim["start"], claim["end"], claim["verdict"]) == (0, 26, "flagged")


@only("stream", but="responses")
def test_release_by_sentence_stops_at_the_first_flagged_one(route, server):
    server.script(Say(pieces=["It is", " old.", " It is 940 m", " long.", " It is grey."]))
    assert route.ask("by_sentence", QUESTION).text == f"It is old.\n\n{BLOCK_MESSAGE}"
    assert "940 m" not in route.everything() and "grey" not in route.everything()


@every_route
def test_raise_delivers_no_text_and_its_message_quotes_none(route, server):
    server.script(WRONG)
    with pytest.raises((FlaggedError, openai.APIError), match="flagged") as caught:
        route.ask("raising", QUESTION)
    assert len(server.requests) == 1
    assert "940 m" not in repr(caught.value) + route.everything()
    if isinstance(caught.value, FlaggedError):
        assert caught.value.report["claims"][0]["text"] == WRONG
    else:
        assert "940 m" not in json.dumps(caught.value.body)
        assert getattr(caught.value, "status_code", 400) == 400


@every_route
def test_a_retry_is_a_fresh_draw_that_is_checked_again(route, server):
    server.script(WRONG, RIGHT)
    delivered = route.ask("retry", "How lnog is the bridge?", temperature=0, seed=7)
    assert (delivered.text, delivered.tokens) == (RIGHT, 30)
    assert [delivered.report[key] for key in ("verdict", "action", "calls")] == ["passed", "retry", 2]
    assert "940 m" not in route.everything()
    first, second = server.requests
    assert sent(first) == sent(second)
    assert (first["temperature"], second["temperature"]) == (0, 1)
    assert "seed" not in second and not second.get("stream")


@every_adapter
def test_the_least_risky_answer_wins(route, server):
    server.script(WORSE, WRONG, WORSE)
    delivered = route.ask("retry", QUESTION)
    assert (delivered.text, delivered.report["verdict"], delivered.report["calls"]) == (WRONG, "flagged", 3)


@every_route
@pytest.mark.parametrize("revision", [RIGHT, f"Sure! Here is the revised answer:\n\n{RIGHT}"])
def test_a_revision_is_verified_apart_from_the_draft_and_checked_again(route, server, revision):
    server.script(WRONG, "1. What is the length of the Orla?", "410 m.", revision)
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}]
    tools = [{"type": "function", "name": "measure", "function": {"name": "measure", "parameters": {}}}]
    delivered = route.ask("revise", messages, tools=tools, seed=7)
    assert (delivered.text, delivered.tokens) == (RIGHT, 60)
    assert [delivered.report[key] for key in ("verdict", "action", "calls")] == ["passed", "revise", 4]
    assert "940 m" not in route.everything() and "Sure" not in route.everything()
    first, plan, verification, rewrite = server.requests
    assert "940" in sent(plan) and "940" not in sent(verification) and "brief" not in sent(verification)
    assert "tools" not in plan | verification and rewrite["tools"] == first["tools"]
    assert all(words in sent(rewrite) for words in ("Be brief.", WRONG, "410 m."))
    assert not any(request.get("stream") for request in server.requests[1:])


@every_adapter
@pytest.mark.parametrize(
    ("revision", "problem"),
    [(Say(RIGHT, tool=CALL), "called a tool"), (Say(status=500), "Error"), (Say(), "no text")],
)
def test_a_revision_that_is_no_answer_leaves_the_draft_and_says_so(route, server, revision, problem):
    server.script(WRONG, "How long is the Orla?", "410 m.", revision)
    delivered = route.ask("revise", QUESTION)
    assert (delivered.text, delivered.tool_calls, delivered.report["verdict"]) == (WRONG, [], "flagged")
    assert problem in delivered.report["problems"][0]


@only("sync", "plain", but="responses")
def test_a_revision_that_is_cut_off_leaves_the_draft(route, server):
    server.script(WRONG, "How long is the Orla?", "410 m.", Say("It is", finish="length"))
    assert route.ask("revise", QUESTION).text == WRONG


@every_route
def test_text_beside_a_tool_call_is_not_revised(route, server):
    server.script(Say(WRONG, tool=CALL))
    delivered = route.ask("revise", QUESTION)
    assert (delivered.text, delivered.tool_calls, len(server.requests)) == (WRONG, [CALL], 1)


@only("sync", but="proxy")
def test_a_gateways_cached_replies_are_no_samples(route, server, monkeypatch):
    server.script(UNSURE)
    monkeypatch.setattr(server, "numbers", itertools.repeat(1))
    report = route.ask("sampling", QUESTION).report
    assert report["verdict"] == "unsure" and "replay" in report["problems"][0]


@every_route
@pytest.mark.parametrize("guard", ["retry", "revise"])
def test_a_request_with_a_hosted_tool_is_never_repeated(route, server, guard):
    server.script(WRONG, RIGHT)
    delivered = route.ask(guard, QUESTION, tools=[{"type": "web_search"}])
    assert (delivered.text, delivered.report["action"], len(server.requests)) == (WRONG, "annotate", 1)


@every_adapter
def test_strict_blocks_what_is_only_unsure(route, server):
    server.script(UNSURE)
    assert route.ask("block", QUESTION).text == UNSURE
    assert route.ask("strict", QUESTION).text == BLOCK_MESSAGE


@every_route
def test_a_failing_detector_fails_open_only_under_annotate(route, server):
    server.script(BREAKS_DETECTOR)
    delivered = route.ask("annotate", QUESTION)
    assert (delivered.text, delivered.report["verdict"]) == (BREAKS_DETECTOR, "unchecked")
    assert route.ask("retry", QUESTION).text == BLOCK_MESSAGE
    assert "crash" not in route.everything()


@every_adapter
def test_a_failing_refiner_lets_the_prompt_through(route, server):
    server.script(RIGHT)
    assert route.ask("block", "How lnog until it can explode?").text == RIGHT
    assert "How lnog until" in sent(server.requests[0])


@every_route
def test_samples_count_when_one_of_them_fails(route, server):
    server.script(UNSURE, OTHER_YEAR, Say(status=500), OTHER_YEAR)
    delivered = route.ask("sampling", QUESTION, temperature=0.2)
    assert (delivered.text, delivered.tokens) == (UNSURE, 45)
    assert (delivered.report["verdict"], delivered.report["calls"]) == ("flagged", 4)
    assert given(delivered.report)["samples"] == 2
    assert [request["temperature"] for request in server.requests] == [0.2, 1, 1, 1]


@every_adapter
def test_an_answer_stays_unsure_when_all_samples_fail(route, server):
    server.script(UNSURE, Say(status=500))
    delivered = route.ask("sampling", QUESTION)
    assert (delivered.text, delivered.report["verdict"], len(server.requests)) == (UNSURE, "unsure", 4)


@every_adapter
def test_a_server_that_rejects_n_and_temperature_still_gives_samples(route, server):
    server.script(lambda body: Say(status=400) if body.keys() & {"n", "temperature"} else UNSURE)
    report = route.ask("sampling", QUESTION).report
    assert (report["verdict"], given(report)["samples"], report["calls"]) == (
        "passed",
        3,
        len(server.requests),
    )


@every_route
def test_one_call_can_bring_context_or_skip_the_guard(route, server):
    server.script(WRONG)
    report = route.ask("annotate", QUESTION, {"context": [CONTEXT]}).report
    assert given(report)["context"] == [CONTEXT]
    skipped = route.ask("block", "How lnog?", {"skip": True})
    assert (skipped.text, skipped.report) == (WRONG, None)
    assert "lnog" in sent(server.requests[1])
    assert "halluguard" not in json.dumps(server.requests) and "Orla" not in json.dumps(server.requests)


@every_route
def test_a_misspelt_option_is_refused_before_any_request(route, server):
    server.script(RIGHT)
    with pytest.raises((InputError, openai.BadRequestError), match="context"):
        route.ask("annotate", QUESTION, {"contxt": CONTEXT})
    assert server.requests == []


@every_route
def test_pasted_sources_and_tool_results_are_evidence(route, server):
    server.script(RIGHT)
    call = {"id": "call_1", "type": "function", "function": {"name": "measure", "arguments": "{}"}}
    messages = [
        {"role": "system", "content": "You are a helpful guide."},
        {"role": "user", "content": f"Answer from these passages:\n{CONTEXT}\n\nQuestion: {QUESTION}"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": "Width: 12 m."},
    ]
    evidence = given(route.ask("annotate", messages).report)
    assert (evidence["question"], evidence["context"]) == (QUESTION, None)
    assert evidence["sources"] == [CONTEXT, "Width: 12 m."]


@every_route
def test_the_providers_error_comes_through_after_one_request(route, server):
    server.script(Say(status=429))
    with pytest.raises(openai.RateLimitError):
        route.ask("retry", QUESTION)
    assert len(server.requests) == 1


@only("stream", but="responses")
def test_a_held_stream_that_breaks_off_delivers_nothing(route, server):
    server.script(Say(pieces=["It is 940 m", " long."], breaks_off=True))
    with pytest.raises(openai.APIError) as caught:
        route.ask("block", QUESTION)
    assert route.received == [] and "940 m" not in repr(caught.value)


@only("async", "stream")
@pytest.mark.parametrize("guard", ["annotate", "block"])
def test_cancelling_closes_the_upstream_stream(route, server, runner, guard):
    server.script(Say(RIGHT, resume=threading.Event()))

    async def cancel_midway():
        messages = [{"role": "user", "content": QUESTION}]
        task = asyncio.create_task(route.consume(lambda item: None, guard, messages, None, {}))
        assert await asyncio.to_thread(server.paused.wait, PATIENCE)
        await asyncio.sleep(0.02)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return await asyncio.to_thread(server.hung_up.wait, PATIENCE)

    assert runner.run(cancel_midway())


@only("async")
def test_the_event_loop_runs_while_the_models_work(route, server, runner, monkeypatch):
    server.script(RIGHT)
    answered = []

    def needing_the_loop(work):
        def run(*arguments, **options):
            ticked = threading.Event()
            runner.get_loop().call_soon_threadsafe(ticked.set)
            answered.append(ticked.wait(PATIENCE))
            return work(*arguments, **options)

        return run

    stages = guards.annotate.stages
    monkeypatch.setattr(stages.refiner, "refine", needing_the_loop(stages.refiner.refine))
    monkeypatch.setattr(stages.detector, "check", needing_the_loop(stages.detector.check))
    route.ask("annotate", QUESTION)
    assert answered == [True, True]
