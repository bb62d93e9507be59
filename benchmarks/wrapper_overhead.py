"""Measure what each adapter adds to a call, with the refiner, the detector and the chat model stubbed out.

Bare and guarded calls take turns, and the figure is the median difference within a pair.
Run: python benchmarks/wrapper_overhead.py [--calls N]
"""

import argparse
import asyncio
import inspect
import json
import platform
import statistics
import time
from functools import partial

import httpx2
import openai
from langchain_openai import ChatOpenAI

import halluguard_litellm
from halluguard import Basis, Check, Claim, Guard, Refinement, Verdict
from halluguard.chat.litellm_import import import_litellm
from halluguard_openai import wrap
from langchain_halluguard import GuardedChatModel

MESSAGES = [{"role": "user", "content": "Context: The Orla bridge is 410 m long.\nQuestion: how long is it"}]
TOKENS = ["It", " is", " 410", " m", " long", "."]
WARM_UP = 10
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


def respond(request):
    envelope = {"id": "1", "created": 1, "model": "stub"}
    if not json.loads(request.content).get("stream"):
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": "".join(TOKENS)},
            "finish_reason": "stop",
        }
        usage = {"prompt_tokens": 20, "completion_tokens": 6, "total_tokens": 26}
        return httpx2.Response(
            200, json=envelope | {"object": "chat.completion", "choices": [choice], "usage": usage}
        )
    choices = [{"delta": {"role": "assistant", "content": token}} for token in TOKENS]
    choices.append({"delta": {}, "finish_reason": "stop"})
    chunks = (envelope | {"object": "chat.completion.chunk", "choices": [{"index": 0} | c]} for c in choices)
    body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    return httpx2.Response(200, text=body, headers={"content-type": "text/event-stream"})


def routes(guard):
    """Yield a name, then the bare and the guarded way to make one call."""
    transport, litellm = httpx2.MockTransport(respond), import_litellm()
    http, async_http = httpx2.Client(transport=transport), httpx2.AsyncClient(transport=transport)
    login = {"api_key": "none", "base_url": "http://127.0.0.1/v1"}
    model = ChatOpenAI(model="stub", http_client=http, http_async_client=async_http, **login)
    for method in ("invoke", "ainvoke", "stream", "astream"):
        yield (
            f"LangChain {method}",
            *(partial(getattr(m, method), MESSAGES) for m in (model, GuardedChatModel(model, guard))),
        )
    clients = [
        ("sync", "completion", openai.OpenAI(http_client=http, **login)),
        ("async", "acompletion", openai.AsyncOpenAI(http_client=async_http, **login)),
    ]
    for way, function, client in clients:
        for stream in (False, True):
            name, request = way + " stream" * stream, {"messages": MESSAGES, "stream": stream}
            both = (client, wrap(client, guard=guard))
            yield (
                f"OpenAI {name}",
                *(partial(c.chat.completions.create, model="stub", **request) for c in both),
            )
            request |= {"model": "openai/stub", "client": client, "api_key": "none"}
            guarded = partial(getattr(halluguard_litellm, function), guard=guard, **request)
            yield f"LiteLLM {name}", partial(getattr(litellm, function), **request), guarded
    yield from proxy_routes(guard, partial(litellm.completion, **request | {"client": clients[0][2]}))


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
        request = {"model": "stub", "messages": MESSAGES, "stream": stream}
        data = await hooks.async_pre_call_hook(None, None, request, "acompletion")
        if stream:
            return hooks.async_post_call_streaming_iterator_hook(None, upstream(), data)
        return await hooks.async_post_call_success_hook(data, None, response)

    for stream in (False, True):
        yield "Proxy hooks" + " stream" * stream, partial(bare, stream), partial(guarded, stream)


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


async def compare(bare, guarded, calls, warm_up):
    """Return the bare call's time, then what the guard adds to each of the three times."""
    pairs = [(await milliseconds(bare), await milliseconds(guarded)) for _ in range(warm_up + calls)][
        warm_up:
    ]
    added = (statistics.median(after[at] - before[at] for before, after in pairs) for at in range(3))
    return statistics.median(before[1] for before, _ in pairs), *added


async def main(calls):
    print(f"Python {platform.python_version()} on {platform.machine()}; medians of {calls} pairs, in ms.")
    print(f"First token: the delay when refining and checking take {1000 * STAGE_SECONDS:.0f} ms each.\n")
    print(f"{'':22}{'bare':>8}{'added':>8}{'added CPU':>11}{'first token':>13}")
    slow = {name: pair for name, *pair in routes(Guard(Stub(STAGE_SECONDS), Stub(STAGE_SECONDS)))}
    for name, bare, guarded in sorted(routes(Guard(Stub(), Stub())), key=lambda route: route[0]):
        base, _, added, cpu = await compare(bare, guarded, calls, WARM_UP)
        delay = f"{(await compare(*slow[name], 9, 1))[1]:.1f}" if "stream" in name else ""
        print(f"{name:22}{base:8.2f}{added:8.2f}{cpu:11.2f}{delay:>13}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100)
    asyncio.run(main(parser.parse_args().calls))
