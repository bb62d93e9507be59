"""The ReFL detector. Importing it loads no torch."""

from typing import TYPE_CHECKING

from halluguard.detect.detector import Detector

if TYPE_CHECKING:
    from halluguard.detect.training.calibrate import calibrate

__all__ = ["Detector", "calibrate"]


def __getattr__(name: str) -> object:
    if name != "calibrate":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from halluguard.detect.training.calibrate import calibrate

    return calibrate
