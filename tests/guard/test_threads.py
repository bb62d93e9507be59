"""Which work of an async call goes to a thread, and what it waits for there."""

import asyncio
import threading

import pytest

from halluguard import Guard
from halluguard.guard.dialects import ChatCompletions
from halluguard.guard.options import CallOptions
from tests.guard.fakes import RIGHT, FakeDetector, FakeRefiner


def begin(guard):
    request = {"messages": [{"role": "user", "content": "How lnog?"}]}
    return guard.begin(ChatCompletions(), request, CallOptions())


async def test_a_prompt_never_waits_for_the_checks_of_other_calls():
    finish = threading.Event()

    class Slow(FakeDetector):
        def check(self, answer, **evidence):
            finish.wait(30)
            return super().check(answer, **evidence)

    guard, response = Guard(FakeRefiner(), Slow()), {"choices": [{"message": {"content": RIGHT}}]}
    checks = asyncio.gather(*(begin(guard).afinish(response, None) for _ in range(40)))
    try:
        request = await asyncio.wait_for(asyncio.create_task(begin(guard).aprepare()), 20)
    finally:
        finish.set()
        await checks
    assert request["messages"][0]["content"] == "How long?"


@pytest.mark.parametrize(("detector", "text"), [(None, RIGHT), (FakeDetector(), None)])
async def test_a_call_with_nothing_to_refine_or_check_uses_no_thread(detector, text, monkeypatch):
    call = begin(Guard(None, detector))
    with monkeypatch.context() as patch:
        patch.setattr(asyncio.get_running_loop(), "run_in_executor", None)
        await call.aprepare()
        response = await call.afinish({"choices": [{"message": {"content": text}}]}, None)
    assert response["halluguard"]["verdict"] == "unchecked"
