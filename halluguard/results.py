"""Frozen results, and their plain-JSON form."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any


class Verdict(StrEnum):
    PASSED = "passed"
    UNSURE = "unsure"
    FLAGGED = "flagged"
    UNCHECKED = "unchecked"


class Basis(StrEnum):
    """The evidence that a claim was judged on."""

    CONTEXT = "context"
    KNOWLEDGE = "knowledge"
    SAMPLES = "samples"


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.value if isinstance(value, StrEnum) else value


@dataclass(frozen=True)
class Result:
    def to_dict(self) -> dict[str, Any]:
        """Return the fields as dicts, lists, strings and numbers only."""
        return {key: _plain(value) for key, value in asdict(self).items()}


@dataclass(frozen=True)
class Evidence(Result):
    """The part of the evidence that bears on a claim most."""

    passage: int
    """Index into the passages or samples that the caller gave."""
    text: str


@dataclass(frozen=True)
class Claim(Result):
    """One statement of an answer: `answer[start:end] == text`."""

    text: str
    start: int
    end: int
    risk: float | None
    verdict: Verdict
    basis: Basis
    reason: str | None = None
    """Why the claim is `unchecked`."""
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Check(Result):
    """The detector's judgement of one answer."""

    verdict: Verdict
    risk: float | None
    """Calibrated chance that the answer holds an error; None where `unchecked`."""
    reason: str | None = None
    claims: tuple[Claim, ...] = ()


@dataclass(frozen=True)
class Edit(Result):
    """One repair: `original[start:end] == before` became `after`."""

    start: int
    end: int
    before: str
    after: str
    stage: int


@dataclass(frozen=True)
class Refinement(Result):
    """A prompt before and after repair."""

    original: str
    text: str
    stage: int = 0
    """0: left alone; 1: punctuation and capitals; 2: spelling and grammar; 3: rewritten. The highest used."""
    edits: tuple[Edit, ...] = ()
    descriptions: tuple[str, ...] = ()

    @property
    def prompt(self) -> str:
        """What the chat model is sent: the text, then any descriptions as marked background."""
        if not self.descriptions:
            return self.text
        background = "\n".join(f"- {description}" for description in self.descriptions)
        return f"{self.text}\n\nBackground (not written by the user):\n{background}"

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"prompt": self.prompt}
