import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import get_usage_metadata_callback
from langchain_core.documents import Document
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_openai import ChatOpenAI

from halluguard import InputError
from halluguard.verify import NgramScorer
from langchain_halluguard import (
    ClarifyRunnable,
    CoVeRunnable,
    CritiqueRunnable,
    GuardedChain,
    GuardedChatModel,
    SelfCheckRunnable,
)
from tests.guard.fakes import CONTEXT, OTHER_YEAR, RIGHT, UNSURE, WRONG, fake_guard, given

PLAN = "How long is the Orla bridge?"


@pytest.fixture
def chat(server):
    return ChatOpenAI(model="mock", base_url=server.url, api_key="none", max_retries=0, temperature=0, seed=7)


@pytest.fixture(params=["sync", "async"])
def call(request):
    async def call(runnable, value, **options):
        return (
            runnable.invoke(value, **options)
            if request.param == "sync"
            else await runnable.ainvoke(value, **options)
        )

    return call


async def test_cove_runs_between_the_refiner_and_the_detector(chat, server, call):
    server.script(WRONG, PLAN, "410 m.", RIGHT)
    retriever = RunnableLambda(lambda query: [Document(CONTEXT)])
    chain = GuardedChain(CoVeRunnable(chat, retriever=retriever), fake_guard())
    with get_usage_metadata_callback() as usage:
        result = await call(chain, {"original_question": "How lnog?"}, halluguard={"context": CONTEXT})
    keys = ("baseline_response", "verification_questions", "verification_answers", "final_answer", "calls")
    assert [result[key] for key in keys] == [WRONG, [PLAN], ["410 m."], RIGHT, 4]
    assert (result["halluguard"]["verdict"], given(result["halluguard"])["context"]) == ("passed", CONTEXT)
    assert server.requests[0]["messages"][0]["content"] == "How long?"
    assert CONTEXT in server.requests[2]["messages"][0]["content"]
    assert usage.usage_metadata["mock"]["input_tokens"] == result["input_tokens"] == 40


async def test_someone_elses_chain_plugs_in(call):
    theirs = RunnablePassthrough.assign(final_answer=lambda row: AIMessage(WRONG))
    assert (await call(GuardedChain(theirs, fake_guard()), "How long?"))["halluguard"]["verdict"] == "flagged"
    assert "halluguard" not in await call(
        GuardedChain(theirs, fake_guard()), "Why?", halluguard={"skip": True}
    )


async def test_samples_pass_by_the_cache_the_seed_and_the_temperature(chat, server, call):
    chain = SelfCheckRunnable(chat.model_copy(update={"cache": InMemoryCache()}), NgramScorer(), samples=2)
    server.script(UNSURE, OTHER_YEAR)
    for _ in range(2):
        assert (await call(chain, [("system", "Be brief."), ("user", "When?")]))["final_answer"] == OTHER_YEAR
    assert [(body["temperature"], body.get("seed")) for body in server.requests] == [(0, 7)] + [(1, None)] * 4


def test_critique_takes_an_existing_answer(chat, server):
    server.script("The length is wrong.", RIGHT)
    result = CritiqueRunnable(chat).invoke({"original_question": "How long?", "baseline_response": WRONG})
    assert (result["final_answer"], result["calls"]) == (RIGHT, 2)


def test_clarify_returns_its_question(chat, server):
    server.script("wanted: length")
    records = [{"town": "Orla", "length": 410}, {"town": "Vesk", "length": 90}]
    assert "Which town" in ClarifyRunnable(chat, lambda query: records).invoke("How long?")["clarification"]


def test_a_model_with_side_effects_is_refused(chat):
    with pytest.raises(InputError, match="hosted tools"):
        CoVeRunnable(chat.bind(tools=[{"type": "web_search"}]))


def test_a_model_that_cannot_be_told_to_sample_gives_no_evidence_by_repeating_itself():
    model = GuardedChatModel(FakeListChatModel(responses=[UNSURE]), fake_guard(samples=2))
    assert model.invoke("When?").response_metadata["halluguard"]["verdict"] == "unsure"


def test_a_structured_answer_is_revised_in_its_format(chat, server):
    server.script('{"length": "940 m"}', PLAN, "410 m.", '{"length": "410 m"}')
    schema = {"title": "Bridge", "type": "object", "properties": {"length": {"type": "string"}}}
    model = GuardedChatModel(chat, fake_guard("revise")).with_structured_output(schema)
    assert model.invoke("How long?") == {"length": "410 m"}
    assert ["response_format" in body for body in server.requests] == [True, False, False, True]
