"""The caller's own chains as arms: functions, async functions and LangChain Runnables."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Mapping
from functools import cache, partial
from typing import Any

from halluguard.errors import InputError
from halluguard.evaluate.attempt import Arm, Attempt, Prompt
from halluguard.evaluate.meter import Meter
from halluguard.evaluate.models import Usage
from halluguard.guard import Guard
from halluguard.guard.report import REPORT_KEY

_ANSWER_KEYS = ("final_answer", "answer", "output", "result", "text", "content")


def own_arm(name: str, chain: Any, version: object, model_settings: object) -> Arm:
    """Nothing shows whether a chain has changed, so its name and `version` stand for it."""
    if isinstance(chain, Guard):
        return Arm(partial(ask_guard, chain), [version, chain.settings, model_settings])
    if hasattr(chain, "invoke"):
        from halluguard.evaluate.runnables import invoke

        return Arm(lambda prompt, _: read_output(*invoke(chain, prompt)), version)
    if callable(chain):
        return Arm(lambda prompt, _: read_output(_call(chain, prompt)), version)
    raise InputError(f"The arm {name!r} must be a function, a Runnable, a Guard or a built-in arm's name.")


def ask_guard(guard: Guard, prompt: Prompt, meter: Meter) -> Attempt:
    answer = guard.ask(meter, prompt.messages(), context=list(prompt.context) or None)
    if answer.report.error:
        raise answer.report.error
    return read_output(answer, meter.usage)


def read_output(output: Any, usage: Usage | None = None) -> Attempt:
    """Take the answer from text, a message, a dict or one of this package's results."""
    report = _field(output, "report") or _field(output, REPORT_KEY)
    report = report or _field(_field(output, "response_metadata"), REPORT_KEY)
    report = report.to_dict() if hasattr(report, "to_dict") else report
    if isinstance(output, Mapping) and output.get("messages"):
        return read_output(output["messages"][-1], usage)
    if not isinstance(output, str):
        found = (value for key in _ANSWER_KEYS if (value := _field(output, key)) is not None)
        if (inner := next(found, None)) is None:
            raise InputError(f"The arm gave {type(output).__name__}: return text, or a dict with an answer.")
        output = inner if isinstance(inner, str) else read_output(inner).answer
    if not isinstance(report, Mapping) or "claims" not in report:
        return Attempt(str(output), usage)
    check = {key: report[key] for key in ("verdict", "risk", "claims")}
    return Attempt(str(output), usage, report.get("refinement"), check)


def _field(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def _call(function: Callable[..., Any], prompt: Prompt) -> Any:
    takes_context = "context" in inspect.signature(function).parameters
    output = function(prompt.text, **({"context": "\n\n".join(prompt.context)} if takes_context else {}))
    return wait_for(output) if inspect.isawaitable(output) else output


def wait_for(pending: Awaitable[Any]) -> Any:
    async def finish() -> Any:
        return await pending

    with _starting:
        loop = _event_loop()
    return asyncio.run_coroutine_threadsafe(finish(), loop).result()


_starting = threading.Lock()


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop for every row, because async clients tie their connections to the first that they meet."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="halluguard-eval-loop", daemon=True).start()
    return loop
