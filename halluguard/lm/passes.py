"""Forward passes that collect hidden states and stop at the deepest layer asked for."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from torch._dynamo.exc import TorchDynamoException
from torch.nn.attention.flex_attention import BlockMask
from transformers import DynamicCache

from halluguard.errors import ModelError
from halluguard.lm.hardware import DENSE_TOKENS, pass_tokens
from halluguard.lm.loading import decoder_layers
from halluguard.lm.packing import Tokens, Tree, TreeStates, can_pack, in_passes, lay_out, unpack
from halluguard.lm.recent import KeysAndValues, Known, RecentTexts

OUTPUT = -1
"""Stands for the normalised state that the model predicts from. Other layers count from 1."""

_FEWEST_TOKENS = 64
_log = logging.getLogger(__name__)


class _DeepEnough(Exception):
    pass


@contextmanager
def _flex_attention(network: Any) -> Iterator[None]:
    """For one pass only: generation and short passes would spend longer compiling it than it saves."""
    usual = network.config._attn_implementation
    network.set_attn_implementation("flex_attention")
    try:
        yield
    finally:
        network.set_attn_implementation(usual)


class Passes:
    """Not safe under threads: `LocalModel` keeps it to one."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._layers = decoder_layers(network)
        self._recent = RecentTexts()
        self.packs = can_pack(network.config)
        self._skips_blocks = self.packs and network.device.type == "cuda" and network._supports_flex_attn
        self.budget = pass_tokens(network.device, self._skips_blocks)

    def read(self, prefix: Tokens, trees: Sequence[Tree], layers: Sequence[int]) -> list[TreeStates]:
        """A pass that the device cannot run is tried again smaller, and later passes stay that small."""
        first_budget = self.budget
        while True:
            try:
                if not self.packs:
                    return [self._read_padded(prefix, tree, layers) for tree in trees]
                return self._read_packed(prefix, trees, layers)
            except torch.OutOfMemoryError:
                self._recent.clear()
                self.budget //= 2
            except TorchDynamoException as error:
                if not self._skips_blocks:
                    raise
                _log.warning("Flex attention cannot be compiled here, so passes are smaller: %s", error)
                self._skips_blocks, self.budget = False, min(self.budget, DENSE_TOKENS)
            # Only out here are the failed pass's tensors released.
            if self.budget < _FEWEST_TOKENS:
                self.budget = first_budget
                raise ModelError(
                    f"{self._network.device} ran out of memory on the smallest pass: "
                    "free some, shorten the input, or use precision 4bit."
                )

    def cached(self, prefix: Tokens, layers: Sequence[int]) -> KeysAndValues:
        return self._known(prefix, layers).past if prefix else []

    def _known(self, text: Tokens, layers: Sequence[int]) -> Known:
        """Read only what follows the longest beginning that was read lately."""
        known = self._recent.find(text, layers)
        if known and len(known.states) == len(text):
            return known
        states, past = ([known.states], known.past) if known else ([], [])
        unread = islice(text, sum(map(len, states)), None)
        while piece := list(islice(unread, self.budget)):
            read, past = self._one_pass(past, [Tree(piece, [])], layers)
            states.append(read)
        known = Known(torch.cat(states), past)
        self._recent.keep(text, layers, known)
        return known

    def _read_packed(self, prefix: Tokens, trees: Sequence[Tree], layers: Sequence[int]) -> list[TreeStates]:
        past, results = self.cached(prefix, layers), []
        for group in in_passes(trees, self.budget):
            if group[0].size <= self.budget or not (group[0].trunk or len(group[0].branches) > 1):
                results += unpack(self._one_pass(past, group, layers)[0], group)
            else:
                results.append(self._read_large(prefix, group[0], layers))
        return results

    def _read_large(self, prefix: Tokens, tree: Tree, layers: Sequence[int]) -> TreeStates:
        """Read the trunk once, then the branches behind its cache."""
        before = [*prefix, *tree.trunk]
        trunk = self._known(before, layers).states[len(prefix) :] if tree.trunk else None
        read = self._read_packed(before, [Tree([], [branch]) for branch in tree.branches], layers)
        return TreeStates(read[0].trunk if trunk is None else trunk, [states.branches[0] for states in read])

    def _one_pass(
        self, past: KeysAndValues, trees: Sequence[Tree], layers: Sequence[int]
    ) -> tuple[Tensor, KeysAndValues]:
        layout = lay_out(trees, cached=past[0][0].shape[-2] if past else 0)
        inputs = layout.inputs(self._network, by_blocks=self._skips_blocks and len(layout.ids) > DENSE_TOKENS)
        cache: Any = DynamicCache(past or None)
        states = self._forward(layers, **inputs, cache=cache, use_cache=True)
        rows = layout.rows.to(states.device, non_blocking=True)
        return states[0, rows], [(layer.keys, layer.values) for layer in cache.layers]

    def _read_padded(self, prefix: Tokens, tree: Tree, layers: Sequence[int]) -> TreeStates:
        shared = [*prefix, *tree.trunk]
        rows = iter([torch.tensor([*shared, *branch]) for branch in tree.branches or [[]]])
        longest = len(shared) + max(map(len, tree.branches), default=0)
        states: list[Tensor] = []
        while batch := list(islice(rows, max(1, 4 * self.budget // longest))):
            # Padding sits on the right, where a causal model never looks back at it.
            ids = torch.nn.utils.rnn.pad_sequence(batch, batch_first=True)
            ids = ids.to(self._network.device, non_blocking=True)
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
            if isinstance(inputs.get("attention_mask"), BlockMask):
                hooks.enter_context(_flex_attention(self._network))
            for layer in set(layers) - {OUTPUT}:
                hooks.enter_context(self._layers[layer - 1].register_forward_hook(partial(keep, layer)))
            states[OUTPUT] = self._network.base_model(**inputs).last_hidden_state
        return torch.stack([states[layer] for layer in layers], dim=2)
