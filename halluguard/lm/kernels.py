"""Faster matrix products on x86 CPUs, through the oneDNN kernels in torch."""

import math
from collections.abc import Callable
from functools import cache, partial

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

_ROTATION_BLOCK = 64
_ZERO = 128
# One short of the largest, because a scale in bf16 may be rounded down.
_RANGE = 126
_USUAL_ROWS = 64
# Larger temporaries cost more in page faults than in arithmetic.
_ROWS_ROUNDED_AT_ONCE = 256


@cache
def _rotation(size: int, dtype: torch.dtype) -> Tensor:
    """Not normalised, so that it is exact in bf16: rotating both sides multiplies a product by `size`."""
    return torch.tensor(hadamard(size), dtype=dtype)


def _block(width: int) -> int:
    return math.gcd(width, _ROTATION_BLOCK)


def _to_bytes(rows: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    """Return the rows as steps from `_ZERO`, and each row's step.

    They are rotated first, so that a few huge values do not drown the others.
    """
    width = rows.shape[-1]
    rotated = (rows.reshape(-1, _block(width)) @ _rotation(_block(width), rows.dtype)).view(-1, width)
    steps = rotated.abs().amax(dim=1, keepdim=True).clamp_min_(1e-12).div_(largest)
    # By way of int16, because torch's cast from float to uint8 is five times slower than both.
    return rotated.float().div_(steps.float()).add_(_ZERO + 0.5).short().to(torch.uint8), steps


class _LastInput:
    """Queries, keys and values come from one input, and so do the halves of a gated layer."""

    def __init__(self) -> None:
        self._last: tuple[Tensor, tuple[Tensor, Tensor]] | None = None

    def as_bytes(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        last = self._last
        if last is None or last[0] is not inputs:
            last = self._last = inputs, _to_bytes(inputs, _RANGE)
        return last[1]


class _Int8Weight:
    def __init__(self, weight: Tensor, steps: Tensor) -> None:
        self._packed, self._steps = torch.ops.onednn.qlinear_prepack(weight, None), steps
        self._zeros = torch.zeros(len(weight), dtype=torch.long)

    def times(self, rows: Tensor, dtype: torch.dtype) -> Tensor:
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, _ZERO, self._packed, self._steps, self._zeros, None, 1.0, 0, dtype, "none", [], ""
        )
        return product


@cache
def _weight_range() -> int:
    """Kernels without VNNI add pairs of products in 16 bits, which weights of 8 full bits would overflow."""
    shape = (_USUAL_ROWS, _ROTATION_BLOCK)
    weight = _Int8Weight(torch.full(shape, _RANGE, dtype=torch.int8), torch.ones(_USUAL_ROWS))
    product = weight.times(torch.full(shape, _ZERO + _RANGE, dtype=torch.uint8), torch.float32)
    return _RANGE if (product == _ROTATION_BLOCK * _RANGE**2).all() else _RANGE // 2


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, last_input: _LastInput, dtype: torch.dtype) -> None:
        super().__init__()
        self._last_input = last_input
        pieces = linear.weight.detach().split(_ROWS_ROUNDED_AT_ONCE)
        parts = [_to_bytes(rows.to(dtype), _weight_range()) for rows in pieces]
        weight, steps = map(torch.cat, zip(*parts, strict=True))
        self._weight = _Int8Weight(
            weight.sub_(_ZERO).view(torch.int8), steps.float().flatten() / _block(linear.in_features)
        )
        self._bias = None if linear.bias is None else linear.bias.detach().to(dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        rows, steps = self._last_input.as_bytes(inputs)
        product = self._weight.times(rows, inputs.dtype).mul_(steps).view(*inputs.shape[:-1], -1)
        return product if self._bias is None else product.add_(self._bias)


class PrepackedLinear(nn.Module):
    """A plain bf16 product rearranges its weights at every call, which is most of the time for few tokens."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _USUAL_ROWS)
        self._bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self._packed, self._bias, "none", [], "")
        return product


def replace_linears(module: nn.Module, kind: Callable[[nn.Linear], nn.Module]) -> None:
    """One at a time, so that each old weight is freed at once. No gradient passes the new modules."""
    for name in [name for name, _ in module.named_children()]:
        child = getattr(module, name)
        if isinstance(child, nn.Linear):
            setattr(module, name, kind(child))
        else:
            replace_linears(child, kind)


def convert_to_int8(module: nn.Module, dtype: torch.dtype = torch.float32) -> None:
    """`dtype` is that of the activations: fp32 or bf16."""
    replace_linears(module, partial(Int8Linear, last_input=_LastInput(), dtype=dtype))
