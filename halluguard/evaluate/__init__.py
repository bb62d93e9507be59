"""Offline evaluation: does the guard help this chain? Importing it loads no torch."""

from halluguard.evaluate.builtin_arms import BUILTIN_ARMS
from halluguard.evaluate.evaluation import evaluate
from halluguard.evaluate.folder import RunStopped

__all__ = ["BUILTIN_ARMS", "RunStopped", "evaluate"]
