"""8-bit matrix products on x86 CPUs, through the oneDNN kernels in torch."""

import math

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

_ROTATION_BLOCK = 128
# AVX2 adds pairs of products in 16 bits, which full 8-bit weights would overflow.
_WEIGHT_RANGE = 63


class Int8Linear(nn.Module):
    """Rotates inputs and weights alike, so that a few huge activations do not drown the others."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        block = math.gcd(linear.in_features, _ROTATION_BLOCK)
        self._rotation = torch.tensor(hadamard(block), dtype=torch.float32) / math.sqrt(block)
        weight = self._rotate(linear.weight.detach())
        self._scales = weight.abs().amax(dim=1).clamp_min(1e-12) / _WEIGHT_RANGE
        rounded = (weight / self._scales[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._zeros = torch.zeros(linear.out_features, dtype=torch.long)
        self._bias = linear.bias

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


def convert_to_int8(module: nn.Module) -> None:
    for name in [name for name, _ in module.named_children()]:
        child = getattr(module, name)
        if isinstance(child, nn.Linear):
            setattr(module, name, Int8Linear(child))
        else:
            convert_to_int8(child)
