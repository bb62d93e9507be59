"""The refiner and the detector of a service, and whether their models are loaded."""

from dataclasses import dataclass

from halluguard.detect import Detector
from halluguard.guard.stages import DetectorLike, RefinerLike
from halluguard.refine import Refiner
from halluguard.serve.settings import Preload, Settings

_FACT = "Water freezes at zero degrees Celsius."


@dataclass
class Parts:
    refiner: RefinerLike
    detector: DetectorLike
    is_ready: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "Parts":
        detector = Detector(probe=settings.probe, device=settings.device, precision=settings.precision)
        refiner = Refiner(
            glossary=settings.glossary,
            adapters=settings.adapters,
            rewriting=settings.rewriting,
            generate=settings.generate,
            device=settings.device,
            precision=settings.precision,
        )
        return cls(refiner.vetted_by(detector), detector)

    def warm_up(self, preload: Preload) -> None:
        """Make the calls that load the models and read their fixed prefixes."""
        if preload != "none":
            # The refiner goes first: it needs every layer of the model that the evidence probes share.
            self.refiner.refine("whcih plannet is closest to the sun")
            self.detector.check(_FACT, context=_FACT)
        if preload == "all":
            self.detector.check(_FACT)
        self.is_ready = True
