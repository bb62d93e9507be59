"""Train the refiner's adapters: the rewriter, which is a LoRA adapter, and the stage classifier."""

from halluguard.refine.training.material import Material
from halluguard.refine.training.run import train
from halluguard.refine.training.settings import Settings

__all__ = ["Material", "Settings", "train"]
