"""What the methods share: how one is run, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from halluguard.chat import ChatModel, Message, Reply
from halluguard.chat.protocol import as_messages, text_of
from halluguard.errors import InputError, ModelError
from halluguard.results import Result
from halluguard.verify.ledger import Ask, Ledger
from halluguard.verify.sampling import UNSAMPLED
from halluguard.verify.steps import Steps, run


@dataclass(frozen=True, kw_only=True)
class Outcome(Result):
    answer: str
    calls: int = 0
    """Chat-model requests made, failed ones included. The token counts are summed over them."""
    input_tokens: int = 0
    output_tokens: int = 0
    problems: tuple[str, ...] = ()
    """Each step that was lost to a failed, empty or chatty reply."""


Found = TypeVar("Found", bound=Outcome)


class Method(ABC, Generic[Found]):
    """Holds settings only, so one serves any number of models and threads."""

    def run(self, model: ChatModel, prompt: str | Sequence[Message], answer: str | None = None) -> Found:
        """Answer a prompt or OpenAI-style messages, or improve on an `answer` that they already have."""
        conversation = as_messages(prompt)
        return run(self.steps(conversation, answer), partial(complete, model, conversation))

    def steps(self, conversation: Sequence[Message], answer: str | None = None) -> Steps[Found]:
        """The same as steps that send `Ask`s, for those who bring their own transport."""
        if answer is not None and not (isinstance(answer, str) and answer.strip()):
            raise InputError("The answer must be text that is not blank: leave it out to have one written.")
        asked = (text_of(each.get("content")) for each in reversed(conversation) if each["role"] == "user")
        question = next(filter(str.strip, asked), None)
        if question is None:
            raise InputError("The prompt holds no question: give a user message with text.")
        ledger = Ledger()
        return replace(
            (yield from self._work(ledger, question, answer)),
            calls=ledger.calls,
            input_tokens=ledger.input_tokens,
            output_tokens=ledger.output_tokens,
            problems=tuple(ledger.problems),
        )

    @abstractmethod
    def _work(self, ledger: Ledger, question: str, answer: str | None) -> Steps[Found]: ...


def complete(model: ChatModel, conversation: Sequence[Message], ask: Ask) -> Reply:
    messages = [*conversation, *ask.messages] if ask.continues else ask.messages
    reply = model.complete(messages, temperature=ask.temperature)
    # Left to its own settings, the model may be greedy or seeded.
    return replace(reply, id=UNSAMPLED) if ask.fresh and ask.temperature is None else reply


def first_answer(ledger: Ledger, given: str | None, ask: Ask | None = None) -> Steps[Reply]:
    """The one step that cannot be lost, since there would be nothing to return."""
    if given is not None:
        return Reply(given)
    (result,) = yield from ledger.send("draft", [ask or Ask(continues=True, temperature=None)])
    if isinstance(result, Exception):
        raise result
    if not result.text.strip():
        raise ModelError("The chat model's first reply held no text: try again, or raise its token limit.")
    return result


def require_counts(counts: Mapping[str, object], least: int = 1) -> None:
    for name, count in counts.items():
        if isinstance(count, bool) or not isinstance(count, int) or count < least:
            raise InputError(f"{name} must be a whole number, {least} or more, not {count!r}.")
