"""What a run needs from a judge."""

from collections.abc import Sequence
from typing import Any, Protocol, TypedDict

from halluguard.errors import HalluGuardError
from halluguard.evaluate.questions import Question

Judgement = dict[str, Any]
"""Scores from 0 to 1 by name. It may also hold a `reason`, and the `usage` that it took."""


class JudgeError(HalluGuardError):
    """The judge gave no usable verdict on one row."""


class Graded(TypedDict):
    answer: str
    hi: float
    cqs: float


class Judge(Protocol):
    """Every method gets the question as the user meant it, and must be safe under threads."""

    name: str

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that decides a judgement, as plain JSON."""

    def require_ready(self) -> None:
        """Raise `ModelError` if no judgement can succeed."""

    def grade(self, question: Question, answer: str) -> Judgement:
        """Give `hi` and `cqs`."""

    def compare(self, question: Question, first: Graded, second: Graded) -> Judgement:
        """Give `first`: 1 if that answer is better, 0 if the other is, 0.5 for a tie."""

    def rate(self, question: Question, descriptions: Sequence[str]) -> Judgement:
        """Give `relevance` and `coherence`."""
