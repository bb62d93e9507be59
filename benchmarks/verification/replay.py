"""Run the real guard on an answer and samples that were drawn beforehand."""

import asyncio
from collections.abc import Sequence

from halluguard import Detector, Guard
from halluguard.guard import Report
from halluguard.guard.dialects import ChatCompletions, Json
from halluguard.guard.options import CallOptions


def guarded(detector: Detector, question: str, answer: str, samples: Sequence[str]) -> Report:
    replies = iter(samples)

    async def send(request: Json) -> Json:
        return _response(next(replies))

    request = {"messages": [{"role": "user", "content": question}]}
    call = Guard(None, detector, samples=len(samples)).begin(ChatCompletions(), request, CallOptions())
    # On an event loop, the samples arrive in their order.
    asyncio.run(call.afinish(_response(answer), send))
    (report,) = call.reports
    if report.error:
        raise report.error
    return report


def _response(text: str) -> Json:
    return {"choices": [{"message": {"content": text}}]}
