import contextvars
import json
import threading

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler, get_usage_metadata_callback
from langchain_core.documents import Document
from langchain_core.globals import set_llm_cache
from langchain_core.language_models import FakeMessagesListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, PromptTemplate
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import OpenAIRefusalError
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from halluguard import FlaggedError, Guard, InputError, ProbeError
from halluguard.guard.policy import BLOCK_MESSAGE
from langchain_halluguard import DetectorRunnable, GuardedChatModel, HalluGuardMiddleware, RefinerRunnable
from tests.guard.fakes import BREAKS_DETECTOR, CONTEXT, OTHER_YEAR, RIGHT, UNSURE, WRONG, fake_guard, given
from tests.integrations import guards
from tests.integrations.mock_server import PATIENCE, Say

ASK = {"messages": [{"role": "user", "content": "How lnog is it?"}]}
MEASURE = Say(tool=("measure", {"bridge": "Orla"}))


class Length(BaseModel):
    metres: int


@tool
def measure(bridge: str) -> str:
    """Look up a bridge."""
    return CONTEXT


class Recorder(BaseCallbackHandler):
    def __init__(self):
        self.tokens, self.results = [], []

    def on_llm_new_token(self, token, **details):
        self.tokens.append(token)

    def on_llm_end(self, response, **details):
        self.results.append(response)


@pytest.fixture
def chat(server):
    def chat(**options):
        return ChatOpenAI(
            **{
                "model": "mock",
                "base_url": server.url,
                "api_key": "none",
                "max_retries": 0,
                "stream_usage": True,
            }
            | options
        )

    return chat


def report_of(message):
    return message.response_metadata["halluguard"]


def test_a_good_prompt_makes_the_same_request_and_message_as_without_the_guard(server, chat):
    server.script(RIGHT)
    bare, guarded = (
        model.invoke("How long?", stop=["x"]) for model in (chat(), GuardedChatModel(chat(), guards.annotate))
    )
    assert server.requests[0] == server.requests[1]
    assert guarded.response_metadata.keys() - {"halluguard"} == bare.response_metadata.keys()
    assert (guarded.content, guarded.usage_metadata) == (bare.content, bare.usage_metadata)


async def test_batches_give_each_prompt_its_own_report(server, chat):
    server.script(lambda body: WRONG if "first" in json.dumps(body) else RIGHT)
    model = GuardedChatModel(chat(), guards.annotate)
    for messages in (model.batch(["first", "second"]), await model.abatch(["first", "second"])):
        assert [report_of(message)["verdict"] for message in messages] == ["flagged", "passed"]


def test_each_of_several_generations_is_judged_alone(server, chat):
    server.script(Say([RIGHT, WRONG]))
    result = GuardedChatModel(chat(n=2), guards.block).generate([[HumanMessage("How long?")]])
    assert [generation.text for generation in result.generations[0]] == [RIGHT, BLOCK_MESSAGE]


@pytest.mark.parametrize("streaming", [False, True])
def test_callbacks_see_only_the_guarded_answer_and_usage_is_counted_once(server, chat, streaming):
    server.script(WRONG, RIGHT)
    on_model, on_call = Recorder(), Recorder()
    model = GuardedChatModel(chat(callbacks=[on_model], streaming=streaming), guards.retry)
    with get_usage_metadata_callback() as usage:
        model.invoke("How long?", {"callbacks": [on_call]})
    for recorder in (on_model, on_call):
        assert [result.generations[0][0].text for result in recorder.results] == [RIGHT]
        assert "".join(recorder.tokens) == (RIGHT if streaming else "")
    assert usage.usage_metadata["mock"]["total_tokens"] == 30


def test_samples_leave_the_callers_model_as_it_was(server, chat):
    server.script(UNSURE, OTHER_YEAR, Say(status=500), OTHER_YEAR)
    inner = chat(temperature=0.2, seed=7)
    assert report_of(GuardedChatModel(inner, guards.sampling).invoke("When?"))["verdict"] == "flagged"
    assert (inner.temperature, inner.seed) == (0.2, 7)
    assert [(r["temperature"], r.get("seed")) for r in server.requests] == [(0.2, 7), *[(1, None)] * 3]


async def test_a_model_that_calls_another_leaks_nothing_and_keeps_the_callers_context():
    tenant, seen = contextvars.ContextVar("tenant"), []

    class Delegating(FakeMessagesListChatModel):
        def _generate(self, messages, stop=None, run_manager=None, **options):
            seen.append(tenant.get())
            self.responses = [GenericFakeChatModel(messages=iter([WRONG])).invoke(messages)]
            return super()._generate(messages)

    tenant.set("ada")
    chain = RefinerRunnable(guards.block) | GuardedChatModel(Delegating(responses=[]), guards.block)
    events = repr([event async for event in chain.astream_events("How long?")])
    assert BLOCK_MESSAGE in events and "940 m" not in events and seen == ["ada"]


def test_a_model_that_cannot_stream_gives_one_message():
    model = GuardedChatModel(FakeMessagesListChatModel(responses=[AIMessage(WRONG)]), guards.annotate)
    (message,) = model.stream("How long?")
    assert (message.text, report_of(message)["verdict"]) == (WRONG, "flagged")


def test_closing_a_stream_closes_the_upstream_one(server, chat):
    server.script(Say(RIGHT, resume=threading.Event()))
    stream = GuardedChatModel(chat(), guards.annotate).stream("How long?")
    next(stream)
    stream.close()
    assert server.hung_up.wait(PATIENCE)


@pytest.mark.parametrize("guard", [guards.annotate, guards.block])
def test_content_blocks_are_read_and_streamed(server, chat, guard):
    server.script(RIGHT)
    chunks = list(GuardedChatModel(chat(output_version="v1"), guard).stream("How long?"))
    assert all(isinstance(chunk.content, list) for chunk in chunks)
    assert "".join(chunk.text for chunk in chunks) == report_of(chunks[-1])["claims"][0]["text"] == RIGHT


def test_tools_can_be_bound_before_or_after_wrapping(server, chat):
    server.script(MEASURE)
    options = {"tool_choice": "measure", "strict": True}
    bound = chat().bind_tools([measure], **options)
    for model in (
        bound,
        GuardedChatModel(bound, guards.block),
        GuardedChatModel(chat(), guards.block).bind_tools([measure], **options),
    ):
        assert model.invoke("How long?").tool_calls[0]["args"] == {"bridge": "Orla"}
    assert server.requests[0] == server.requests[1] == server.requests[2]


@pytest.mark.parametrize("include_raw", [False, True])
@pytest.mark.parametrize("method", ["json_schema", "json_mode", "function_calling"])
def test_structured_output_keeps_its_method(server, chat, method, include_raw):
    server.script(
        Say(tool=("Length", {"metres": 410})) if method == "function_calling" else '{"metres": 410}'
    )
    for model in (chat(), GuardedChatModel(chat(), guards.block)):
        result = model.with_structured_output(Length, method=method, include_raw=include_raw).invoke(
            "How long?"
        )
        assert (result["parsed"] if include_raw else result) == Length(metres=410)
    assert server.requests[0] == server.requests[1]
    assert not include_raw or report_of(result["raw"])["calls"] == 1


def test_a_blocked_object_is_a_refusal(server, chat):
    server.script('{"metres": 940}')
    model = GuardedChatModel(chat(), guards.block)
    with pytest.raises(OpenAIRefusalError):
        model.with_structured_output(Length).invoke("How long?")
    with pytest.raises(OpenAIRefusalError):
        list(model.with_structured_output(Length).stream("How long?"))
    result = model.with_structured_output(Length, include_raw=True).invoke("How long?")
    assert result["parsed"] is None and "metres" not in repr(result)


def test_options_can_come_through_a_chains_config(server, chat):
    server.script(RIGHT)
    chain = PromptTemplate.from_template("{text}") | GuardedChatModel(chat(), guards.annotate)
    config = {"configurable": {"halluguard": {"context": [Document(CONTEXT)]}}}
    assert given(report_of(chain.invoke({"text": "How long?"}, config)))["context"] == [CONTEXT]


def test_a_cache_entry_belongs_to_one_model_guard_and_context(server, chat):
    server.script(RIGHT)
    cache = InMemoryCache()
    for _ in range(2):
        chat(cache=cache).invoke("How long?")
        GuardedChatModel(chat(cache=cache), guards.annotate).invoke("How long?")
        GuardedChatModel(chat(cache=cache), guards.block).invoke("How long?")
        GuardedChatModel(chat(cache=cache, model="other"), guards.block).invoke("How long?")
        cached = GuardedChatModel(chat(cache=cache), guards.block).invoke(
            "How long?", halluguard={"context": CONTEXT}
        )
        assert len(server.requests) == 5
    assert given(report_of(cached))["context"] == CONTEXT


async def test_a_global_cache_spoils_no_retry_and_keeps_no_failure(server, chat):
    set_llm_cache(InMemoryCache())
    try:
        server.script(BREAKS_DETECTOR, WRONG, RIGHT, WRONG)
        model = GuardedChatModel(chat(), guards.retry)
        texts = [(await model.ainvoke("How long?")).text for _ in range(3)]
    finally:
        set_llm_cache(None)
    assert (texts, len(server.requests)) == ([BLOCK_MESSAGE, RIGHT, RIGHT], 3)


def test_what_cannot_be_guarded_is_refused(chat):
    with pytest.raises(InputError, match="wrap the model first"):
        GuardedChatModel(chat().with_retry(), guards.block)
    with pytest.raises(InputError, match="guarded already"):
        GuardedChatModel(GuardedChatModel(chat(), guards.block), guards.block)
    with pytest.raises(InputError, match=r"guard=Guard\(on_flag="):
        GuardedChatModel(chat(), on_flag="block")
    with pytest.warns(UserWarning, match="max_retries"):
        GuardedChatModel(chat(), guards.block, max_retries=1)


def test_an_agent_refines_once_checks_against_tool_results_and_checkpoints_the_report(server, chat):
    server.script(MEASURE, RIGHT)
    guard, config = fake_guard(), {"configurable": {"thread_id": "1"}}
    agent = create_agent(
        chat(), [measure], middleware=[HalluGuardMiddleware(guard=guard)], checkpointer=InMemorySaver()
    )
    agent.invoke(ASK, config)
    messages = agent.get_state(config).values["messages"]
    assert messages[0].text == "How lnog is it?" and len(guard.stages.refiner.seen) == 1
    assert [request["messages"][0]["content"] for request in server.requests] == ["How long is it?"] * 2
    assert given(report_of(messages[-1]))["sources"] == [CONTEXT]
    assert "halluguard" not in json.dumps(server.requests)


def test_a_failed_tool_is_no_evidence(server, chat):
    server.script(RIGHT)
    messages = [
        HumanMessage("How long?"),
        ToolMessage("No bridge is 940 m long.", tool_call_id="1", status="error"),
    ]
    assert given(report_of(GuardedChatModel(chat(), guards.annotate).invoke(messages)))["sources"] is None


@pytest.mark.parametrize("through", ["middleware", "model"])
async def test_no_stream_mode_of_an_agent_shows_blocked_text(server, chat, through):
    server.script(lambda body: Say(pieces=[WRONG]) if body["messages"][-1]["role"] == "tool" else MEASURE)
    if through == "model":
        agent = create_agent(GuardedChatModel(chat(), guards.block), [measure])
    else:
        agent = create_agent(chat(), [measure], middleware=[HalluGuardMiddleware(guard=guards.block)])
    modes = ["messages", "updates", "values", "debug"]
    for seen in (
        list(agent.stream(ASK, stream_mode="messages")),
        list(agent.stream(ASK, stream_mode=modes)),
        [item async for item in agent.astream(ASK, stream_mode=modes)],
        [event async for event in agent.astream_events(ASK)],
    ):
        assert BLOCK_MESSAGE in repr(seen) and "940 m" not in repr(seen)


@pytest.mark.parametrize("response_format", [Length, ProviderStrategy(Length)])
def test_an_agents_structured_output_makes_the_same_request(server, chat, response_format):
    server.script('{"metres": 410}')
    for middleware in ([], [HalluGuardMiddleware(guard=guards.block)]):
        model = chat(profile={"structured_output": True})
        agent = create_agent(model, [measure], response_format=response_format, middleware=middleware)
        assert agent.invoke({"messages": "How long?"})["structured_response"] == Length(metres=410)
    assert server.requests[0] == server.requests[1]


def test_one_run_of_an_agent_can_skip_the_guard(server, chat):
    server.script(WRONG)
    agent = create_agent(chat(), [], middleware=[HalluGuardMiddleware(guard=guards.block)])
    assert agent.invoke(ASK, {"configurable": {"halluguard": {"skip": True}}})["messages"][-1].text == WRONG


async def test_refine_model_check_is_a_chain(server, chat):
    server.script(WRONG)
    chain = RefinerRunnable(guards.block) | chat() | DetectorRunnable(guards.block) | StrOutputParser()
    assert (
        chain.invoke("How lnog?")
        == await chain.ainvoke("How lnog?")
        == "".join(chain.stream("How lnog?"))
        == BLOCK_MESSAGE
    )
    assert [request["messages"][0]["content"] for request in server.requests] == ["How long?"] * 3


@pytest.mark.parametrize(
    "shape",
    [
        str,
        HumanMessage,
        lambda text: [AIMessage("Very lnog."), HumanMessage(text)],
        lambda text: {"question": text, "context": "Very lnog."},
        lambda text: PromptTemplate.from_template("{text}").invoke({"text": text}),
        lambda text: ChatPromptTemplate([("system", "Be lnog."), ("user", "{text}")]).invoke({"text": text}),
    ],
)
def test_the_refiner_returns_the_kind_that_it_was_given(shape):
    original = shape("How lnog? {braces}")
    assert RefinerRunnable(guards.annotate).invoke(original) == shape("How long? {braces}")
    assert original == shape("How lnog? {braces}")


def test_the_detector_reads_a_rag_chains_dict():
    row = {"input": "How long?", "context": [Document(CONTEXT)], "answer": WRONG}
    checked = DetectorRunnable(guards.block).invoke(row)
    assert (checked["answer"], checked["context"], row["answer"]) == (BLOCK_MESSAGE, row["context"], WRONG)
    assert (given(checked["halluguard"])["question"], given(checked["halluguard"])["context"]) == (
        "How long?",
        [CONTEXT],
    )


def test_the_detector_never_repeats_a_chain():
    assert report_of(DetectorRunnable(guards.retry).invoke(WRONG))["action"] == "annotate"
    assert report_of(DetectorRunnable(guards.sampling).invoke(AIMessage(UNSURE)))["calls"] == 1
    with pytest.raises(FlaggedError):
        DetectorRunnable(guards.raising).invoke(WRONG)
    with pytest.raises(InputError, match="answer, output, result"):
        DetectorRunnable(guards.annotate).invoke({"text": WRONG})


async def test_without_a_cache_no_key_is_made_and_no_probe_is_read(server, chat):
    class Damaged:
        @property
        def settings(self):
            raise ProbeError("The probe is damaged.")

        def check(self, answer, **evidence):
            return self.settings

    server.script(RIGHT)
    model = GuardedChatModel(chat(), Guard(None, Damaged()))
    for message in (model.invoke("How long?"), await model.ainvoke("How long?")):
        assert (message.text, report_of(message)["verdict"]) == (RIGHT, "unchecked")


def test_a_block_keeps_a_tool_call_that_cannot_be_parsed():
    call = {"name": "measure", "args": "not JSON", "id": "1", "error": None}
    model = FakeMessagesListChatModel(responses=[AIMessage(WRONG, invalid_tool_calls=[call])])
    message = GuardedChatModel(model, guards.block).invoke("How long?")
    assert (message.text, message.invalid_tool_calls[0]["args"]) == (BLOCK_MESSAGE, "not JSON")
