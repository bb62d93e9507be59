"""Labelled answers, and the seeded split that keeps a question or document on one side."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from halluguard.detect.claims import Span
from halluguard.detect.layout import Demonstration
from halluguard.results import Basis, Claim

Split = Literal["train", "test"]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Example:
    answer: str
    wrong: bool
    dataset: str
    group: str
    """The question or document. Examples of one group never straddle a split or a fold."""
    question: str = ""
    passages: tuple[str, ...] = ()
    errors: tuple[tuple[int, int], ...] | None = None
    """The offsets of what is wrong, where the labels say."""

    @property
    def demonstration(self) -> Demonstration:
        return Demonstration(self.answer, not self.wrong, None, self.question, "\n".join(self.passages))

    def row(self, basis: Basis) -> dict[str, Any]:
        """The example as the detector takes it."""
        evidence = {basis.value: self.passages} if self.passages else {}
        return {"answer": self.answer, "question": self.question, **evidence}

    def wrong_claims(self, claims: Sequence[Span | Claim]) -> list[bool] | None:
        if self.errors is None:
            return None
        return [
            any(claim.start < end and start < claim.end for start, end in self.errors) for claim in claims
        ]


def position(key: str) -> float:
    """A fixed, evenly spread place in [0, 1)."""
    return int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()[:6]) / 2**48


def take(
    groups: Iterable[tuple[str, Item]], split: Split, test_share: float, most: int | None = None
) -> list[tuple[str, Item]]:
    """Return the split's first `most` items in a fixed shuffle, so a larger sample holds a smaller one."""
    chosen = [(key, item) for key, item in groups if (position(key) < test_share) == (split == "test")]
    return sorted(chosen, key=lambda pair: position(pair[0]))[:most]
