"""What an arm is given for one row, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from halluguard.chat import Message
from halluguard.evaluate.meter import Meter
from halluguard.evaluate.models import Usage


@dataclass(frozen=True)
class Prompt:
    """It holds no reference, and not the clean question either, so no arm can see them."""

    text: str
    context: tuple[str, ...] = ()
    system: str | None = None

    @property
    def history(self) -> list[Message]:
        """What precedes the question. Servers reuse a beginning that several requests share."""
        sources = "Answer from these sources:\n\n" + "\n\n".join(self.context) if self.context else None
        content = "\n\n".join(filter(None, [sources, self.system]))
        return [{"role": "system", "content": content}] if content else []

    def messages(self) -> list[Message]:
        return [*self.history, {"role": "user", "content": self.text}]


@dataclass(frozen=True)
class Attempt:
    answer: str
    usage: Usage | None
    """None where the arm's calls cannot be seen."""
    refinement: dict[str, Any] | None = None
    check: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
    """Steps of a chain that came to nothing although their call succeeded."""


@dataclass(frozen=True)
class Arm:
    answer: Callable[[Prompt, Meter], Attempt]
    settings: Any
    """Everything that decides an answer, as plain JSON."""
