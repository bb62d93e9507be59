"""Forward passes that collect hidden states and stop at the deepest layer asked for."""

from collections import OrderedDict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from halluguard.lm.loading import decoder_layers
from halluguard.lm.packing import Tokens, Tree, TreeStates, can_pack, in_passes, pack, unpack

OUTPUT = -1
"""Stands for the normalised state that the model predicts from. Other layers count from 1."""

_KEPT_PREFIXES = 8
KeysAndValues = list[tuple[Tensor, Tensor]]


class _DeepEnough(Exception):
    pass


class Passes:
    """Not safe under threads: `LocalModel` holds the lock."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._layers = decoder_layers(network)
        self._prefixes: OrderedDict[tuple[tuple[int, ...], int], KeysAndValues] = OrderedDict()
        self.packs = can_pack(network.config)
        # Attention over a pack is quadratic, so a CPU does best with small ones.
        self.budget = 384 if network.device.type == "cpu" else 4096

    def read(self, prefix: Tokens, trees: Sequence[Tree], layers: Sequence[int]) -> list[TreeStates]:
        if not self.packs:
            return [self._read_padded(prefix, tree, layers) for tree in trees]
        return self._read_packed(self.cached(prefix, layers), trees, layers)

    def cached(self, prefix: Tokens, layers: Sequence[int]) -> KeysAndValues:
        if not prefix:
            return []
        key = (tuple(prefix), OUTPUT if OUTPUT in layers else max(layers))
        if key not in self._prefixes:
            self._prefixes[key] = self._one_pass([], [Tree(prefix, [])], layers)[1]
            if len(self._prefixes) > _KEPT_PREFIXES:
                self._prefixes.popitem(last=False)
        self._prefixes.move_to_end(key)
        return self._prefixes[key]

    def _read_packed(
        self, past: KeysAndValues, trees: Sequence[Tree], layers: Sequence[int]
    ) -> list[TreeStates]:
        results = []
        for group in in_passes(trees, self.budget):
            if group[0].size <= self.budget or not (group[0].trunk or len(group[0].branches) > 1):
                results += unpack(self._one_pass(past, group, layers)[0], group)
            else:
                results.append(self._read_large(past, group[0], layers))
        return results

    def _read_large(self, past: KeysAndValues, tree: Tree, layers: Sequence[int]) -> TreeStates:
        """Read the trunk once, then the branches behind its cache."""
        trunk = []
        for start in range(0, len(tree.trunk), self.budget):
            states, past = self._one_pass(past, [Tree(tree.trunk[start : start + self.budget], [])], layers)
            trunk.append(states)
        read = self._read_packed(past, [Tree([], [branch]) for branch in tree.branches], layers)
        return TreeStates(torch.cat(trunk or [read[0].trunk]), [states.branches[0] for states in read])

    def _one_pass(
        self, past: KeysAndValues, trees: Sequence[Tree], layers: Sequence[int]
    ) -> tuple[Tensor, KeysAndValues]:
        packed = pack(trees, cached=past[0][0].shape[-2] if past else 0)
        cache: Any = DynamicCache(past or None)
        states = self._forward(layers, **packed.inputs(self._network), cache=cache, use_cache=True)
        return states[0], [(layer.keys, layer.values) for layer in cache.layers]

    def _read_padded(self, prefix: Tokens, tree: Tree, layers: Sequence[int]) -> TreeStates:
        shared = [*prefix, *tree.trunk]
        rows = iter([torch.tensor([*shared, *branch]) for branch in tree.branches or [[]]])
        longest = len(shared) + max(map(len, tree.branches), default=0)
        states: list[Tensor] = []
        while batch := list(islice(rows, max(1, 4 * self.budget // longest))):
            # Padding sits on the right, where a causal model never looks back at it.
            ids = torch.nn.utils.rnn.pad_sequence(batch, batch_first=True).to(self._network.device)
            states += self._forward(layers, input_ids=ids, use_cache=False)
        branches = [
            row[len(shared) : len(shared) + len(branch)].clone()
            for row, branch in zip(states, tree.branches, strict=False)
        ]
        return TreeStates(states[0][len(prefix) : len(shared)].clone(), branches)

    def _forward(self, layers: Sequence[int], **inputs: Any) -> Tensor:
        """Return `[batch, tokens, layers, hidden]`."""
        states: dict[int, Tensor] = {}

        def keep(layer: int, _module: object, _inputs: object, output: Any) -> None:
            states[layer] = output[0] if isinstance(output, tuple) else output
            if len(states) == len(set(layers)):
                raise _DeepEnough

        with ExitStack() as hooks, suppress(_DeepEnough), torch.no_grad():
            for layer in set(layers) - {OUTPUT}:
                hooks.enter_context(self._layers[layer - 1].register_forward_hook(partial(keep, layer)))
            states[OUTPUT] = self._network.base_model(**inputs).last_hidden_state
        return torch.stack([states[layer] for layer in layers], dim=2)
