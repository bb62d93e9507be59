"""A detector that reads to the last layer and keeps the states on disk, so that baselines share its pass."""

from collections.abc import Sequence
from pathlib import Path

from halluguard import Detector
from halluguard.detect.probe import Probe
from halluguard.detect.training.cache import CachedModel
from halluguard.lm.model import LocalModel
from halluguard.lm.names import Precision
from halluguard.lm.packing import Tokens, Tree, TreeStates
from halluguard.lm.passes import OUTPUT


class RecordedModel(CachedModel):
    def __init__(self, model: LocalModel, folder: Path, layers: Sequence[int]) -> None:
        super().__init__(model, folder)
        self._recorded = [*layers, OUTPUT]

    def read(self, prefix: Tokens, trees: Sequence[Tree], layers: Sequence[int]) -> list[TreeStates]:
        wanted = [self._recorded.index(layer) for layer in layers]
        return [
            TreeStates(states.trunk[:, wanted], [branch[:, wanted] for branch in states.branches])
            for states in super().read(prefix, trees, self._recorded)
        ]


class CachedDetector(Detector):
    def __init__(self, cache: Path, precision: Precision | None) -> None:
        super().__init__(precision=precision)
        self._states = cache / "states"

    def model_for(self, probe: Probe) -> CachedModel:
        return CachedModel(super().model_for(probe), self._states)


class RecordedDetector(CachedDetector):
    def model_for(self, probe: Probe) -> RecordedModel:
        return RecordedModel(Detector.model_for(self, probe), self._states, probe.layers)
