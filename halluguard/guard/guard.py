"""The guard: its settings, and the way in for adapters and for plain chat models."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import Enum
from functools import cache
from typing import Any

from halluguard.chat import ChatModel, Message
from halluguard.chat.protocol import as_messages
from halluguard.errors import InputError
from halluguard.guard import chains
from halluguard.guard.call import Call
from halluguard.guard.dialects import ChatCompletions, Json
from halluguard.guard.dialects.dialect import Chunk, Dialect, Request, Response
from halluguard.guard.options import CallOptions
from halluguard.guard.own_scorer import OwnScorer
from halluguard.guard.policy import BLOCK_MESSAGE, Action, Policy
from halluguard.guard.report import Report
from halluguard.guard.stages import DetectorLike, RefinerLike, Stages
from halluguard.guard.turn import Turn, Verifiers
from halluguard.verify import CoVe, Scorer
from halluguard.verify.retrieval import as_callable
from halluguard.verify.sampling import UNSAMPLED


class _Default(Enum):
    PART = "the default"


@dataclass(frozen=True)
class Answer:
    text: str
    report: Report
    input_tokens: int
    """Summed over every request, as is `output_tokens`."""
    output_tokens: int
    truncated: bool = False
    """Whether the text stops at the model's token limit."""


class Guard:
    """Refines prompts and checks answers. Cheap to make, and safe to share between threads and adapters.

    Args:
        refiner: `Refiner()` by default; None leaves prompts alone.
        detector: `Detector()` by default; None leaves answers `unchecked`.
        on_flag: What a flagged answer leads to: `annotate`, `retry`, `revise`, `block` or `raise`.
        strict: Treat `unsure` and `unchecked` text as flagged.
        samples: The most other answers to draw as evidence, while claims without context are `unsure`.
        retries: The most new answers that `retry` asks for.
        timeout: Seconds for one check. Claims not read by then are `unchecked`.
        block_message: What stands in for a blocked answer.
        release: `block` and `raise` hold a stream back by the `answer`, or by the `sentence`.
        max_calls: The most chat-model requests for one call, the first included.
        max_seconds: How long after the first answer further requests are made and waited for.
        reviser: The `CoVe` that `revise` runs; the factored form by default.
        scorer: A SelfCheckGPT scorer that reads the samples in the detector's place.
        thresholds: The scores under which that scorer passes a claim, and above which it flags one.
    """

    def __init__(
        self,
        refiner: RefinerLike | _Default | None = _Default.PART,
        detector: DetectorLike | _Default | None = _Default.PART,
        on_flag: str = "annotate",
        samples: int = 0,
        *,
        strict: bool = False,
        retries: int = 2,
        timeout: float | None = None,
        block_message: str = BLOCK_MESSAGE,
        release: str = "answer",
        max_calls: int | None = None,
        max_seconds: float | None = None,
        reviser: CoVe | None = None,
        scorer: Scorer | None = None,
        thresholds: Sequence[float] | None = None,
    ) -> None:
        if on_flag not in list(Action):
            raise InputError(f"Unknown on_flag action {on_flag!r}: use one of {', '.join(Action)}.")
        self.policy = Policy(
            Action(on_flag), strict, samples, retries, block_message, release, max_calls, max_seconds
        )
        if reviser is not None and not (isinstance(reviser, CoVe) and on_flag == Action.REVISE):
            raise InputError("reviser takes a CoVe and needs on_flag='revise'. Other chains go to ask_chain.")
        if (scorer is not None and not samples) or (scorer is None and thresholds is not None):
            raise InputError("scorer and thresholds go together, and need samples of 1 or more.")
        own_scorer = None if scorer is None else OwnScorer(scorer, thresholds)
        self._verifiers = Verifiers(reviser or CoVe(), own_scorer)
        if detector is None and (self.policy.holds_streams or samples):
            raise InputError(
                "Without a detector nothing is ever flagged: drop on_flag and samples, or keep it."
            )
        if isinstance(refiner, _Default):
            from halluguard.refine import Refiner

            refiner = Refiner()
        if isinstance(detector, _Default):
            from halluguard.detect import Detector

            detector = Detector()
        self.stages = Stages(refiner, detector, timeout)

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that can change a result, as plain JSON, for cache keys."""
        parts = {"refiner": self.stages.refiner, "detector": self.stages.detector}
        return (
            {
                name: part and getattr(part, "settings", type(part).__qualname__)
                for name, part in parts.items()
            }
            | asdict(self.policy)
            | {"on_flag": self.policy.on_flag.value, "timeout": self.stages.timeout}
            | {"verifiers": repr(self._verifiers)}
        )

    def begin(
        self, dialect: Dialect[Request, Response, Chunk], request: Request, options: CallOptions
    ) -> Call[Request, Response, Chunk]:
        """Start a call in any API's own terms. This is all that an adapter needs."""
        return Call(Turn(self.policy, self.stages, self._verifiers, dialect, request, options))

    def ask(self, model: ChatModel, prompt: str | Sequence[Message], context: Any = None) -> Answer:
        """Run the whole pipeline on a prompt, or on a list of OpenAI-style messages."""
        if not hasattr(model, "complete"):
            raise InputError(
                f"{type(model).__name__} is no ChatModel: pass halluguard.chat.chat_model(NAME), "
                "or use the adapter for its framework."
            )
        messages = as_messages(prompt)

        def send(request: Json) -> Json:
            temperature = request.get("temperature")
            reply = model.complete(request["messages"], temperature=temperature)
            return {
                # Left to its own settings, the model may be greedy or seeded.
                "id": UNSAMPLED if temperature is None and request is not first else reply.id,
                "choices": [
                    {
                        "message": {"content": reply.text},
                        "finish_reason": "length" if reply.truncated else "stop",
                    }
                ],
                "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
            }

        dialect = ChatCompletions()
        call = self.begin(dialect, {"messages": messages}, CallOptions(context))
        first = call.prepare()
        response = call.finish(send(first), send)
        text, truncated = dialect.texts(response)[0], dialect.is_cut_off(response)
        return Answer(text, call.reports[0], **response["usage"], truncated=truncated)

    def ask_chain(self, chain: Any, question: str | Mapping[str, Any], context: Any = None) -> Json:
        """Refine `original_question`, run a function or Runnable on it once, and check its `final_answer`.

        Returns the chain's dict, with the report under `halluguard`.
        """
        inputs, invoke = chains.as_inputs(question), as_callable(chain, "chain")
        call = self.begin(chains.FinishedChain(), chains.as_request(inputs), CallOptions(context))
        response = chains.as_response(invoke(chains.with_question(inputs, call.prepare())))
        return chains.as_outputs(inputs, call.finish(response, chains.never_sent), call.reports[0])

    async def aask_chain(
        self, chain: Callable[[Json], Awaitable[Any]], question: str | Mapping[str, Any], context: Any = None
    ) -> Json:
        """The same for an async function, such as a Runnable's `ainvoke`."""
        inputs = chains.as_inputs(question)
        call = self.begin(chains.FinishedChain(), chains.as_request(inputs), CallOptions(context))
        response = chains.as_response(await chain(chains.with_question(inputs, await call.aprepare())))
        return chains.as_outputs(inputs, await call.afinish(response, chains.never_sent), call.reports[0])


def guard_or_default(guard: Guard | None) -> Guard:
    """Return an adapter's `guard` argument, or the guard that adapters share when they are given none."""
    if guard is not None and not isinstance(guard, Guard):
        raise InputError(f"guard takes a Guard, as in Guard(on_flag='block'), not {type(guard).__name__}.")
    return guard or default_guard()


@cache
def default_guard() -> Guard:
    return Guard()
