"""The paper's literal prompt: predict a claim's label, then read claim and label behind a fresh draw."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from halluguard.detect.layout import Demonstration


@dataclass(frozen=True)
class TwoPass:
    shots: tuple[Demonstration, ...]
    """The plain few-shot prompt behind which a label is predicted."""
    confirmations: int
    corrections: int
    """How many triplets are drawn from the pool that the model got right, and from that it got wrong."""
    seed: int = 0

    def draw(self, pool: Sequence[Demonstration], statement: str) -> list[Demonstration]:
        """Seeded by the statement, so that its score does not depend on what else is read."""
        chance = random.Random(f"{self.seed} {statement}".encode(errors="replace"))
        drawn: list[Demonstration] = []
        for corrects, count in ((False, self.confirmations), (True, self.corrections)):
            side = [
                shown for shown in pool if shown.is_correction == corrects and shown.statement != statement
            ]
            drawn += chance.sample(side, min(count, len(side)))
        chance.shuffle(drawn)
        return drawn
