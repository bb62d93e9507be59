"""Faster matrix products on x86 CPUs, through the oneDNN kernels in torch."""

import math
from collections.abc import Callable

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

_ROTATION_BLOCK = 128
# AVX2 adds pairs of products in 16 bits, which full 8-bit weights would overflow.
_WEIGHT_RANGE = 63
_USUAL_ROWS = 64


class Int8Linear(nn.Module):
    """Rotates inputs and weights alike, so that a few huge activations do not drown the others."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        block = math.gcd(linear.in_features, _ROTATION_BLOCK)
        self._rotation = torch.tensor(hadamard(block), dtype=torch.float32) / math.sqrt(block)
        weight = self._rotate(linear.weight.detach().float())
        self._scales = weight.abs().amax(dim=1).clamp_min(1e-12) / _WEIGHT_RANGE
        rounded = (weight / self._scales[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._zeros = torch.zeros(linear.out_features, dtype=torch.long)
        self._bias = None if linear.bias is None else linear.bias.detach().float()

    def _rotate(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, len(self._rotation)) @ self._rotation).view(-1, rows.shape[-1])

    def forward(self, inputs: Tensor) -> Tensor:
        rows = self._rotate(inputs)
        largest = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True))
        scales = largest.clamp_min(1e-12) / 127
        rounded = rows.div_(scales).add_(128.5).to(torch.uint8)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, self._packed, self._scales, self._zeros, None,
            1.0, 0, torch.float32, "none", [], ""
        )  # fmt: skip
        product = product.mul_(scales).view(*inputs.shape[:-1], -1)
        return product if self._bias is None else product + self._bias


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


def convert_to_int8(module: nn.Module) -> None:
    replace_linears(module, Int8Linear)
