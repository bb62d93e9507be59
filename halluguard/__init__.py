"""Make any chat model hallucinate less, and say when it still does."""

from importlib import import_module
from typing import TYPE_CHECKING

from halluguard.errors import BusyError, FlaggedError, HalluGuardError, InputError, ModelError, ProbeError
from halluguard.results import Basis, Check, Claim, Refinement, Verdict

if TYPE_CHECKING:
    from halluguard.detect import Detector
    from halluguard.guard import Guard
    from halluguard.refine import Refiner

__all__ = [
    "Basis",
    "BusyError",
    "Check",
    "Claim",
    "Detector",
    "FlaggedError",
    "Guard",
    "HalluGuardError",
    "InputError",
    "ModelError",
    "ProbeError",
    "Refinement",
    "Refiner",
    "Verdict",
]

_LAZY = {"Detector": "detect", "Guard": "guard", "Refiner": "refine"}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
