"""The model under test, with its prompts, its layers, and a cache of its states."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from halluguard.detect.layout import Demonstration
from halluguard.detect.probe import SHIPPED, Probe
from halluguard.detect.training import own_sets
from halluguard.detect.training.cache import CachedModel
from halluguard.detect.training.demonstrations import Prompt, choose_prompt
from halluguard.lm.model import LocalModel
from halluguard.lm.packing import Tokens, Tree, TreeStates
from halluguard.rows import read_records


class StatementCache(CachedModel):
    """One entry for each statement, so that samples of any size share them."""

    def read(self, prefix: Tokens, trees: Sequence[Tree], layers: Sequence[int]) -> list[TreeStates]:
        singles = [Tree(tree.trunk, [branch]) for tree in trees for branch in tree.branches]
        read = iter(super().read(prefix, singles, layers))
        grouped = [[next(read) for _ in tree.branches] for tree in trees]
        return [TreeStates(group[0].trunk, [states.branches[0] for states in group]) for group in grouped]


@dataclass
class Setting:
    model: LocalModel
    layers: Sequence[int]
    cache: Path

    @cached_property
    def states(self) -> StatementCache:
        return StatementCache(self.model, self.cache / "states")

    @cached_property
    def shipped(self) -> Probe | None:
        probe = Probe.load(SHIPPED / "knowledge")
        return probe if probe.model.name == self.model.name else None

    @cached_property
    def fixed(self) -> Prompt:
        """The fast setting's triplets. The default model's are kept: rounding can change a new choice."""
        if not self.shipped:
            return self.prompt(6)
        rows = read_records(Path(__file__).with_name("triplets.jsonl"), ["statement", "label"])
        return Prompt(tuple(Demonstration(**row) for row in rows))

    def prompt(self, k: int, ratio: float = 0.5, literal: bool = False) -> Prompt:
        pool, reserve = own_sets.demonstration_pool("knowledge"), own_sets.reserve_pool("knowledge")
        return choose_prompt(self.states, pool, k, ratio, literal=literal, reserve=reserve)
