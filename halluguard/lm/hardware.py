"""Choose the device, and the precision and size of pass that are fast on it."""

from typing import get_args

import torch

from halluguard.errors import InputError
from halluguard.lm.names import LARGE_MODEL, PINNED_REVISIONS, Precision

DENSE_TOKENS = 4096
"""The largest pass on an accelerator whose attention works through the whole mask."""


def choose_device(requested: str | None = None) -> torch.device:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if requested is None:
        return accelerator or torch.device("cpu")
    try:
        device = torch.device(requested)
    except RuntimeError:
        raise InputError(f"Unknown device {requested!r}: use cpu, cuda, cuda:N or mps.") from None
    if device.type != "cpu" and (accelerator is None or accelerator.type != device.type):
        raise InputError(f"This machine has no {device.type} device: leave the device unset, or use cpu.")
    return device


def choose_precision(device: torch.device, requested: Precision | None = None, model: str = "") -> Precision:
    if requested is None:
        return "int8" if _int8_pays(device, model) else _fastest_float(device)
    if requested not in get_args(Precision):
        raise InputError(f"Unknown precision {requested!r}: use {', '.join(get_args(Precision))}.")
    if requested == "int8" and not _has_int8(device):
        raise InputError("int8 runs on x86 CPUs only: leave the precision unset.")
    return requested


def compute_dtype(device: torch.device, precision: Precision) -> torch.dtype:
    if precision in ("int8", "4bit"):
        precision = _fastest_float(device)
    return {"bf16": torch.bfloat16, "fp16": torch.float16}.get(precision, torch.float32)


def pass_tokens(device: torch.device, skips_blocks: bool) -> int:
    """Attention over a pass is quadratic unless masked blocks are skipped, so a CPU does best with few."""
    if device.type == "cpu":
        return 384
    return 2 * DENSE_TOKENS if skips_blocks else DENSE_TOKENS


def _fastest_float(device: torch.device) -> Precision:
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    if device.type == "mps":
        return "fp16"
    # Without native instructions, bf16 is several times slower than fp32.
    return "bf16" if has_cpu_bf16(device) else "fp32"


def has_cpu_bf16(device: torch.device) -> bool:
    capabilities = torch.cpu.get_capabilities()
    is_native = device.type == "cpu" and (capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    # ONEDNN_MAX_CPU_ISA can forbid instructions that the CPU has.
    return bool(is_native and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def has_vector_bf16(device: torch.device) -> bool:
    """Native bf16 without AMX, whose matrix units change what is fastest."""
    return has_cpu_bf16(device) and not torch.cpu.get_capabilities().get("amx_bf16")


def _int8_pays(device: torch.device, model: str) -> bool:
    """Only for models on which its loss was measured. Over native bf16, a narrow one gains too little."""
    if has_cpu_bf16(device):
        return has_vector_bf16(device) and model == LARGE_MODEL
    return _has_int8(device) and model in PINNED_REVISIONS


def _has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx2"))
