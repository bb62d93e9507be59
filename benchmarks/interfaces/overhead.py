"""What each adapter adds to a call, with the whole refiner and detector stubbed out.

Bare and guarded calls take turns, and the figure is the median difference within a pair.
"""

import asyncio
import inspect
import statistics
import time
from functools import partial

import openai
from langchain_openai import ChatOpenAI

import halluguard_litellm
from benchmarks.interfaces.chat import LITELLM_MODEL, MODEL
from halluguard import Basis, Check, Claim, Guard, Refinement, Verdict
from halluguard.chat.litellm_import import import_litellm
from halluguard_openai import wrap
from langchain_halluguard import GuardedChatModel

MESSAGES = [{"role": "user", "content": "Context: The Orla bridge is 410 m long.\nQuestion: how long is it"}]
ANSWER = "It is 410 m long."
WAYS = ("sync", "sync stream", "async", "async stream")
PAIRS = 60
STAGE_SECONDS = 0.05


class Stub:
    """A refiner and a detector in one."""

    def __init__(self, seconds=0.0):
        self.settings, self.seconds = {}, seconds

    def refine(self, text, history=()):
        self.work()
        return Refinement(text, text + "?", 1)

    def check(self, answer, **evidence):
        self.work()
        return Check(
            Verdict.PASSED, 0.1, claims=(Claim(answer, 0, len(answer), 0.1, Verdict.PASSED, Basis.CONTEXT),)
        )

    def work(self):
        if self.seconds:
            time.sleep(self.seconds)


def routes(guard):
    """Yield an adapter and a way to call it, then the bare and the guarded call."""
    litellm, model = import_litellm(), ChatOpenAI(model=MODEL)
    for way, method in zip(WAYS, ("invoke", "stream", "ainvoke", "astream"), strict=True):
        both = (model, GuardedChatModel(model, guard))
        yield "LangChain", way, *(partial(getattr(each, method), MESSAGES) for each in both)
    for way in WAYS:
        is_async, request = "async" in way, {"messages": MESSAGES, "stream": "stream" in way}
        client = openai.AsyncOpenAI() if is_async else openai.OpenAI()
        both = (client, wrap(client, guard=guard))
        yield "OpenAI", way, *(partial(c.chat.completions.create, model=MODEL, **request) for c in both)
        function, request = "acompletion" if is_async else "completion", request | {"model": LITELLM_MODEL}
        guarded = partial(getattr(halluguard_litellm, function), guard=guard, **request)
        yield "LiteLLM in process", way, partial(getattr(litellm, function), **request), guarded
    yield from proxy_routes(guard, partial(litellm.completion, LITELLM_MODEL, MESSAGES))


def proxy_routes(guard, complete):
    """Call the guardrail's hooks as the proxy does, on an answer that is already there."""
    hooks = halluguard_litellm.HalluGuardrail(guard, guardrail_name="guard")
    response, chunks = complete(stream=False), list(complete(stream=True))

    async def upstream():
        for chunk in chunks:
            yield chunk

    async def bare(stream):
        return upstream() if stream else response

    async def guarded(stream):
        request = {"model": MODEL, "messages": MESSAGES, "stream": stream}
        data = await hooks.async_pre_call_hook(None, None, request, "acompletion")
        if stream:
            return hooks.async_post_call_streaming_iterator_hook(None, upstream(), data)
        return await hooks.async_post_call_success_hook(data, None, response)

    for way, stream in (("async", False), ("async stream", True)):
        yield "LiteLLM proxy hooks, called directly", way, partial(bare, stream), partial(guarded, stream)


async def milliseconds(call):
    """Return the time to the first chunk and to the end, and the CPU time with any background work."""
    cpu, start, arrivals = time.process_time(), time.perf_counter(), []
    result = call()
    if is_async := inspect.iscoroutine(result):
        result = await result
    if hasattr(result, "__next__") and not is_async:
        arrivals = [time.perf_counter() for _ in result]
    elif hasattr(result, "__anext__"):
        arrivals = [time.perf_counter() async for _ in result]
    end = time.perf_counter()
    await asyncio.sleep(0.02)  # LiteLLM logs in the background, which must not land in the next call.
    return 1000 * ([*arrivals, end][0] - start), 1000 * (end - start), 1000 * (time.process_time() - cpu)


async def added(bare, guarded, pairs):
    """Return what the guard adds to each of the three times. The first pair only warms up."""
    times = [(await milliseconds(bare), await milliseconds(guarded)) for _ in range(1 + pairs)][1:]
    return [statistics.median(after[at] - before[at] for before, after in times) for at in range(3)]


async def measure():
    """Return each adapter's cells by way, and the delay of each stream's first token behind slow stages."""
    cells = {}
    for adapter, way, *calls in routes(Guard(Stub(), Stub())):
        _, wall, cpu = await added(*calls, PAIRS)
        cells.setdefault(adapter, dict.fromkeys(WAYS, ""))[way] = f"{wall:.1f} ({cpu:.1f})"
    slow = routes(Guard(Stub(STAGE_SECONDS), Stub(STAGE_SECONDS)))
    return cells, [(await added(*calls, 3))[0] for _, way, *calls in slow if "stream" in way]
