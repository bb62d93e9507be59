"""Attention for CPUs with AVX-512 bf16, which torch's own kernel leaves unused."""

from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.masking_utils import eager_mask

_NAME = "halluguard_blocks"
# So that a block's scores stay in the core's cache.
_BLOCK = 64


def _attend(
    _module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, *, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """Inputs are `[batch, heads, tokens, width]`, and no token may see a later one.

    Heads that share their keys are multiplied as one, and a block reads no key past its own end.
    """
    batch, heads, count, width = query.shape
    key, value, query = key.flatten(0, 1), value.flatten(0, 1), query * scaling
    output = query.new_empty(batch, count, heads, width)
    for start in range(0, count, _BLOCK):
        block = slice(start, min(start + _BLOCK, count))
        seen = key.shape[1] - count + block.stop
        scores = query[:, :, block].reshape(len(key), -1, width) @ key[:, :seen].mT
        scores.view(batch, heads, -1, seen).add_(mask[:, :, block, :seen])
        mixed = torch.softmax(scores, -1, out=scores) @ value[:, :seen]
        output[:, block] = mixed.view(batch, heads, -1, width).transpose(1, 2)
    return output, None


def attend_in_blocks(network: Any) -> None:
    """No gradient passes. Other architectures than Llama may add terms of their own, and stay as they are."""
    if network.config.model_type != "llama":
        return
    transformers.AttentionInterface.register(_NAME, _attend)
    transformers.AttentionMaskInterface.register(_NAME, eager_mask)
    network.set_attn_implementation(_NAME)
