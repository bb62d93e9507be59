"""The ReFL detector. Importing it loads no torch."""

from importlib import import_module
from typing import TYPE_CHECKING

from halluguard.detect.method import Method

if TYPE_CHECKING:
    from halluguard.detect.detector import Detector
    from halluguard.detect.training.calibrate import calibrate
    from halluguard.detect.training.fit import fit

__all__ = ["Detector", "Method", "calibrate", "fit"]

_LAZY = {"Detector": "detector", "calibrate": "training.calibrate", "fit": "training.fit"}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
