"""The guard: its settings, and the way in for adapters and for plain chat models."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import Enum
from functools import cache
from typing import Any

from halluguard.chat import ChatModel, Message
from halluguard.errors import InputError
from halluguard.guard.call import Call
from halluguard.guard.dialects import ChatCompletions, Json
from halluguard.guard.dialects.dialect import Chunk, Dialect, Request, Response
from halluguard.guard.options import CallOptions
from halluguard.guard.policy import BLOCK_MESSAGE, Action, Policy
from halluguard.guard.report import Report
from halluguard.guard.stages import DetectorLike, RefinerLike, Stages
from halluguard.guard.turn import Turn


class _Default(Enum):
    PART = "the default"


@dataclass(frozen=True)
class Answer:
    text: str
    report: Report
    input_tokens: int
    """Summed over every request, as is `output_tokens`."""
    output_tokens: int


class Guard:
    """Refines prompts and checks answers. Cheap to make, and safe to share between threads and adapters.

    Args:
        refiner: `Refiner()` by default; None leaves prompts alone.
        detector: `Detector()` by default; None leaves answers `unchecked`.
        on_flag: What a flagged answer leads to: `annotate`, `retry`, `block` or `raise`.
        strict: Treat `unsure` and `unchecked` text as flagged.
        samples: How many other answers to draw as evidence when claims without context are `unsure`.
        retries: The most new answers that `retry` asks for.
        timeout: Seconds for one check. Claims not read by then are `unchecked`.
        block_message: What stands in for a blocked answer.
        release: `block` and `raise` hold a stream back by the `answer`, or by the `sentence`.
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
    ) -> None:
        if on_flag not in list(Action):
            raise InputError(f"Unknown on_flag action {on_flag!r}: use one of {', '.join(Action)}.")
        self.policy = Policy(Action(on_flag), strict, samples, retries, block_message, release)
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
        )

    def begin(
        self, dialect: Dialect[Request, Response, Chunk], request: Request, options: CallOptions
    ) -> Call[Request, Response, Chunk]:
        """Start a call in any API's own terms. This is all that an adapter needs."""
        return Call(Turn(self.policy, self.stages, dialect, request, options))

    def ask(self, model: ChatModel, prompt: str | Sequence[Message], context: Any = None) -> Answer:
        """Run the whole pipeline on a prompt, or on a list of OpenAI-style messages."""
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)
        if not messages or not all(isinstance(item, Mapping) and "role" in item for item in messages):
            raise InputError("Give a prompt as a string, or as a list of dicts with a role and content.")

        def send(request: Json) -> Json:
            reply = model.complete(request["messages"], temperature=request.get("temperature"))
            usage = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
            return {"choices": [{"message": {"content": reply.text}}], "usage": usage}

        dialect = ChatCompletions()
        call = self.begin(dialect, {"messages": messages}, CallOptions(context))
        response = call.finish(send(call.prepare()), send)
        return Answer(dialect.texts(response)[0], call.reports[0], **response["usage"])


@cache
def default_guard() -> Guard:
    """Return the guard that adapters share when they are given none."""
    return Guard()
