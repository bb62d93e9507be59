"""Lay several token sequences that share their beginnings into one forward pass."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention.flex_attention import create_block_mask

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

    def inputs(self, network: Any) -> dict[str, Any]:
        """Return the arguments of the network's forward pass."""
        return _inputs(self.ids, self.positions, _additive(self.visible, network), network)


class Layout(NamedTuple):
    """The tokens of a pass in depth-first order, so that the tokens which see one follow it directly."""

    ids: Tensor
    positions: Tensor
    ends: Tensor
    """For each cached and each new token, the first new token after it that does not see it."""
    rows: Tensor
    """Where each token of the trees went."""

    def visible(self, device: torch.device) -> Tensor:
        queries, keys = (torch.arange(len(tokens), device=device) for tokens in (self.ids, self.ends))
        return self._sees(device)(None, None, queries[:, None], keys)

    def inputs(self, network: Any, by_blocks: bool = False) -> dict[str, Any]:
        """The mask is made on the network's device. `by_blocks`, it lets a kernel skip blocks."""
        device = network.device
        mask = (
            create_block_mask(self._sees(device), None, None, len(self.ids), len(self.ends), device=device)
            if by_blocks
            else _additive(self.visible(device), network)
        )
        return _inputs(self.ids, self.positions, mask, network)

    def _sees(self, device: torch.device) -> Callable[[Any, Any, Tensor, Tensor], Tensor]:
        # Tensors alone, because a compiled kernel would be built again for each new number.
        starts = torch.arange(len(self.ids) - len(self.ends), len(self.ids), device=device)
        ends = self.ends.to(device, non_blocking=True)

        def sees(_batch: Any, _head: Any, query: Tensor, key: Tensor) -> Tensor:
            return (starts[key] <= query) & (query < ends[key])

        return sees


def _additive(visible: Tensor, network: Any) -> Tensor:
    """Eager attention silently misreads a boolean mask."""
    mask = torch.zeros(visible.shape, dtype=network.dtype, device=network.device)
    return mask.masked_fill_(~visible.to(network.device), torch.finfo(network.dtype).min)[None, None]


def _inputs(ids: Tensor, positions: Tensor, mask: Any, network: Any) -> dict[str, Any]:
    # A blocking copy would make the host wait for the pass before.
    return {
        "input_ids": ids[None].to(network.device, non_blocking=True),
        "position_ids": positions[None].to(network.device, non_blocking=True),
        "attention_mask": mask,
    }


def lay_out(trees: Sequence[Tree], cached: int, merged: bool = True) -> Layout:
    """Where `merged`, texts that begin alike share those tokens, whichever trees they belong to."""
    root = -1
    nodes: dict[tuple[int, int, int], int] = {}
    visited: list[int] = []

    def follow(node: int, tokens: Tokens) -> int:
        for token in tokens:
            node = nodes.setdefault((node, token, 0 if merged else len(nodes)), len(nodes))
            visited.append(node)
        return node

    for tree in trees:
        fork = follow(root, tree.trunk)
        for branch in tree.branches:
            follow(fork, branch)

    # These lists end with an entry for the root. A node's number is higher than its parent's.
    count = len(nodes)
    sizes, depths, next_free = [1] * (count + 1), [-1] * (count + 1), [0] * (count + 1)
    for (parent, _, _), node in reversed(nodes.items()):
        sizes[parent] += sizes[node]
    places, ids, positions, ends = ([0] * count for _ in range(4))
    for (parent, token, _), node in nodes.items():
        place = places[node] = next_free[parent]
        next_free[node], next_free[parent] = place + 1, place + sizes[node]
        depths[node] = depths[parent] + 1
        ids[place], positions[place], ends[place] = token, cached + depths[node], place + sizes[node]
    columns = (ids, positions, [count] * cached + ends, [places[node] for node in visited])
    return Layout(*(torch.tensor(column, dtype=torch.long) for column in columns))


def pack(trees: Sequence[Tree], cached: int) -> Pack:
    """A row for every token of the trees, in their order, under a mask that the caller may edit."""
    layout = lay_out(trees, cached, merged=False)
    return Pack(layout.ids, layout.positions, layout.visible(torch.device("cpu")))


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
