"""Anyone's Chain-of-Verification chain as the model of a guarded call."""

from collections.abc import Mapping
from typing import Any, NoReturn

from halluguard.chat.protocol import text_of
from halluguard.errors import InputError
from halluguard.guard.dialects import ChatCompletions, Json
from halluguard.guard.policy import Action
from halluguard.guard.report import REPORT_KEY, Report
from halluguard.results import Result

QUESTION, ANSWER = "original_question", "final_answer"
_WORKING = ("baseline_response", "verification_questions", "verification_answers")


class FinishedChain(ChatCompletions):
    def is_repeatable(self, request: Json) -> bool:
        return False  # A chain may have done anything.


def as_inputs(given: object) -> Json:
    inputs = {QUESTION: given} if isinstance(given, str) else given
    if not isinstance(inputs, Mapping) or not isinstance(inputs.get(QUESTION), str):
        raise InputError(f"Give the question as a string, or a dict with the key {QUESTION}.")
    return dict(inputs)


def as_request(inputs: Json) -> Json:
    return {"messages": [{"role": "user", "content": inputs[QUESTION]}]}


def with_question(inputs: Json, request: Json) -> Json:
    return inputs | {QUESTION: request["messages"][0]["content"]}


def as_response(outputs: Any) -> Json:
    outputs = outputs.to_dict() if isinstance(outputs, Result) else outputs
    if not isinstance(outputs, Mapping) or ANSWER not in outputs:
        raise InputError(f"The chain must return a dict with the key {ANSWER}.")
    text = text_of(getattr(outputs[ANSWER], "content", outputs[ANSWER]))
    return {"choices": [{"message": {"content": text}}], "outputs": outputs}


def as_outputs(inputs: Json, response: Json, report: Report) -> Json:
    if report.action is Action.BLOCK:
        # Any of the chain's other outputs may repeat the answer.
        outputs = dict.fromkeys(_WORKING, "") | {ANSWER: response["choices"][0]["message"]["content"]}
    else:
        outputs = response["outputs"]
    return {**outputs, QUESTION: inputs[QUESTION], REPORT_KEY: report.to_dict()}


def never_sent(request: Json) -> NoReturn:
    raise AssertionError("A chain is not repeatable.")
