"""What a scorer is, and what ours require of their input."""

from collections.abc import Sequence
from typing import Any, Protocol

from halluguard.errors import InputError


class Scorer(Protocol):
    def predict(self, sentences: list[str], sampled_passages: list[str]) -> Any:
        """Return a number for each sentence: higher where it is less supported, NaN where it is unknown."""


def usable_samples(sentences: Sequence[str], sampled_passages: Sequence[str]) -> list[str]:
    for name, texts in (("sentences", sentences), ("sampled_passages", sampled_passages)):
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InputError(f"{name} must be a list of strings.")
    samples = [sample for sample in sampled_passages if sample.strip()]
    if not samples:
        raise InputError("There is nothing to compare with: give at least one sample that is not blank.")
    return samples
