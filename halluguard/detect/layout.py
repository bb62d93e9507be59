"""The text that the model reads: corrective demonstrations, then evidence and question, then each claim."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from halluguard.detect.claims import Span

if TYPE_CHECKING:
    from halluguard.lm.tokens import Tokenizer

CUE = " Prediction:"
_INSTRUCTION = (
    "Decide whether each statement or answer is {criterion}. "
    "Each prediction is followed by the correct label.\n\n"
)
_QUESTION_WORDS = 80
_WORD_CHARACTERS = 40


@dataclass(frozen=True)
class Demonstration:
    """A statement, whether it is true, and what the model said of it before it was corrected."""

    statement: str
    label: bool
    predicted: bool | None = None
    question: str = ""
    evidence: str = ""

    @property
    def is_correction(self) -> bool:
        return self.predicted not in (None, self.label)


class Branch(NamedTuple):
    ids: list[int]
    own: slice
    """The claim's own tokens, between its lead and the cue."""
    offsets: list[tuple[int, int]]
    """Where each of those stands in the claim's statement."""


def source(evidence: str) -> str:
    return f"Source: {evidence}\n" if evidence else ""


def opening(question: str, evidence: str) -> str:
    return source(evidence) + (f"Question: {_gist(question)}\nAnswer:" if question.strip() else "Statement:")


def _gist(question: str) -> str:
    """A long prompt says what it wants at its start or its end. It orients the model and is not checked."""
    words = question.split()
    if len(words) > _QUESTION_WORDS:
        words = [*words[: _QUESTION_WORDS // 2], "...", *words[-_QUESTION_WORDS // 2 :]]
    return " ".join(word[:_WORD_CHARACTERS] for word in words)


def prefix(demonstrations: Sequence[Demonstration]) -> str:
    """Demonstrations without a prediction give a standard few-shot prompt."""
    return instruction(demonstrations) + worked(demonstrations)


def instruction(demonstrations: Sequence[Demonstration]) -> str:
    grounded = any(shown.evidence for shown in demonstrations)
    return _INSTRUCTION.format(criterion="supported by its source" if grounded else "true")


def worked(demonstrations: Sequence[Demonstration]) -> str:
    return "".join(
        f"{asked(shown)}{'' if shown.predicted is None else feedback(shown.predicted)} {shown.label}\n\n"
        for shown in demonstrations
    )


def asked(shown: Demonstration) -> str:
    """Up to where the label is predicted."""
    return f"{opening(shown.question, shown.evidence)} {shown.statement}{CUE}"


def feedback(predicted: bool) -> str:
    """From the cue to where the correct label stands."""
    return f" {predicted} Correct:"


def branch(tokenizer: "Tokenizer", claim: Span) -> Branch:
    lead = tokenizer.encode(f" {_closed(claim.lead)}") if claim.lead else []
    own = tokenizer.encode_with_offsets(f" {_closed(claim.statement)}")
    offsets = [(max(start - 1, 0), end - 1) for start, end in own.offsets]
    return Branch(
        [*lead, *own.ids, *tokenizer.encode(CUE)], slice(len(lead), len(lead) + len(own.ids)), offsets
    )


def _closed(text: str) -> str:
    return text if text.rstrip("\"'”’)").endswith((".", "!", "?", ":")) else f"{text}."
