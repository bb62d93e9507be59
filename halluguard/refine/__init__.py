"""Repair a prompt before the chat model reads it, and leave a good one exactly as it was typed."""

from halluguard.refine.refiner import Refiner

__all__ = ["Refiner"]
