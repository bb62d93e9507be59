"""The choices that decide what a training run produces."""

import math
from dataclasses import dataclass

from halluguard.errors import InputError
from halluguard.lm.names import SMALL_MODEL, Precision


@dataclass(frozen=True)
class Settings:
    model: str = SMALL_MODEL
    precision: Precision | None = "4bit"
    """Of the frozen weights: "4bit" is QLoRA, and anything else is plain LoRA."""
    rank: int = 16
    layers: int = 12
    """How many of the top layers are adapted. The backward pass ends below them."""
    epochs: int = 1
    learning_rate: float = 3e-4
    batch_tokens: int = 256
    seed: int = 0
    checkpoint_every: int = 25

    def __post_init__(self) -> None:
        for name in ("rank", "layers", "epochs", "learning_rate", "batch_tokens", "checkpoint_every"):
            if not 0 < getattr(self, name) < math.inf:
                raise InputError(f"{name.replace('_', ' ')} must be above 0, not {getattr(self, name)}.")
        if not 0 <= self.seed < 2**64:
            raise InputError(f"The seed must be 0 or more and fit in 64 bits, which {self.seed} does not.")
