"""Lay several token sequences that share their beginnings into one forward pass."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

Tokens = Sequence[int]


class Tree(NamedTuple):
    """Each branch continues the trunk and sees no other branch. The trunk may be empty."""

    trunk: Tokens
    branches: Sequence[Tokens]

    @property
    def size(self) -> int:
        return len(self.trunk) + sum(map(len, self.branches))


class TreeStates(NamedTuple):
    """Hidden states, each `[tokens, layers, hidden]`."""

    trunk: Tensor
    branches: list[Tensor]


class Pack(NamedTuple):
    ids: Tensor
    positions: Tensor
    visible: Tensor
    """`[tokens, cached + tokens]`: what each token attends to."""

    def inputs(self, network: Any) -> dict[str, Tensor]:
        """Return the arguments of the network's forward pass."""
        device, dtype = network.device, network.dtype
        # An additive mask, because eager attention silently misreads a boolean one.
        mask = torch.zeros(self.visible.shape, dtype=dtype, device=device)
        mask.masked_fill_(~self.visible.to(device), torch.finfo(dtype).min)
        return {
            "input_ids": self.ids[None].to(device),
            "position_ids": self.positions[None].to(device),
            "attention_mask": mask[None, None],
        }


def pack(trees: Sequence[Tree], cached: int) -> Pack:
    ids: list[int] = []
    positions: list[int] = []
    total = sum(tree.size for tree in trees)
    visible = torch.zeros(total, total, dtype=torch.bool)
    for tree in trees:
        trunk = slice(len(ids), len(ids) + len(tree.trunk))
        visible[trunk.start : trunk.start + tree.size, trunk] = True
        ids += tree.trunk
        positions += range(len(tree.trunk))
        for branch in tree.branches:
            own = slice(len(ids), len(ids) + len(branch))
            visible[own, own] = True
            ids += branch
            positions += range(len(tree.trunk), len(tree.trunk) + len(branch))
    visible = torch.cat([torch.ones(total, cached, dtype=torch.bool), visible.tril()], dim=1)
    return Pack(torch.tensor(ids), torch.tensor(positions) + cached, visible)


def unpack(states: Tensor, trees: Sequence[Tree]) -> list[TreeStates]:
    parts = iter(states.split([len(part) for tree in trees for part in (tree.trunk, *tree.branches)]))
    return [TreeStates(next(parts), [next(parts) for _ in tree.branches]) for tree in trees]


def in_passes(trees: Sequence[Tree], budget: int) -> Iterator[list[Tree]]:
    """Group neighbours up to `budget` tokens. A larger tree stands alone."""
    group: list[Tree] = []
    used = 0
    for tree in trees:
        if group and used + tree.size > budget:
            yield group
            group, used = [], 0
        group.append(tree)
        used += tree.size
    if group:
        yield group


def can_pack(config: object) -> bool:
    """A block mask overrides sliding windows and cannot keep branches apart in recurrent layers."""
    kinds = getattr(config, "layer_types", None)
    if kinds:
        return set(kinds) == {"full_attention"}
    return getattr(config, "model_type", None) in _PLAIN_ATTENTION and not getattr(
        config, "sliding_window", None
    )


# Architectures without `layer_types` that take both a 4D mask and explicit positions.
_PLAIN_ATTENTION = {"gemma", "gpt_neox", "granite", "llama", "mistral", "olmo", "olmo2", "opt", "phi", "phi3"}
