"""The choices that `fit` offers. Importing this loads no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

from halluguard.errors import InputError

MAX_DEMONSTRATIONS = 64


class Head(StrEnum):
    POOLED = "pooled"
    """The shipped network: three poolings of a claim's states, and its tokens against the evidence."""
    MLP = "mlp"
    """The paper's 256-128-64 network on the prompt's last state."""
    LINEAR = "linear"


@dataclass(frozen=True)
class Method:
    """How a probe is made. What is left unset follows the shipped probes, or the paper where `literal`.

    Args:
        literal: The paper's recipe: two passes, triplets drawn anew for each claim, the last layer, the MLP.
        head: "pooled", "mlp" or "linear".
        layers: Layer numbers from 1, with -1 for the normalised last state; or "sweep" to choose them.
        k: How many triplets open the prompt.
        correction_ratio: The share of them that the model got wrong.
        pool: Labelled rows to take the triplets from. The probe stores their text.
        seed: Of the triplets' order and the network's training.
    """

    literal: bool = False
    head: Head | str | None = None
    layers: Sequence[int] | Literal["sweep"] | None = None
    k: int | None = None
    correction_ratio: float = 0.5
    pool: Sequence[Mapping[str, Any]] | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.head not in (None, *Head):
            raise InputError(f"Unknown head {self.head!r}: use {', '.join(Head)}.")
        if self.k is not None and not 0 <= self.k <= MAX_DEMONSTRATIONS:
            raise InputError(f"k is {self.k}: use 0 to {MAX_DEMONSTRATIONS} triplets.")
        if not 0 <= self.correction_ratio <= 1:
            raise InputError("The correction ratio must lie between 0 and 1: write 50% as 0.5.")
        if self.layers not in (None, "sweep") and not (
            isinstance(self.layers, Sequence)
            and self.layers
            and all(isinstance(layer, int) and (layer > 0 or layer == -1) for layer in self.layers)
        ):
            raise InputError(
                f"Unknown layers {self.layers!r}: list numbers from 1, or -1 for the last state."
            )
