"""Stand in for the local models' passes alone. Tokenizers, probes and all else run as they do for users."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import numpy
import torch
from safetensors.numpy import load

from halluguard import Basis, Detector
from halluguard.detect.calibration import Band, Calibration
from halluguard.lm.decoding import Completion, Line
from halluguard.lm.model import LocalModel
from halluguard.lm.packing import Tokens, Tree, TreeStates, unpack
from halluguard.refine.adapters import shipped

_STATES = 1009


@contextmanager
def stubbed_passes() -> Iterator[None]:
    probes, usual_band = Detector().probes, Calibration.band
    # A token's state is the mean that its reader was trained on, plus noise that equal tokens share.
    means = {tuple(probe.layers): load(probe.weights)["projection.mean"] for probe in probes.values()}
    means[tuple(shipped().classifier_layers)] = load(shipped().classifier)["mean"]
    random = numpy.random.default_rng(0)
    tables = {
        layers: random.normal(mean, size=(_STATES, len(mean)))
        .astype("float32")
        .reshape(_STATES, len(layers), -1)
        for layers, mean in means.items()
    }

    def read(_: LocalModel, prefix: Tokens, trees: Sequence[Tree], layers: Sequence[int]) -> list[TreeStates]:
        ids = [token % _STATES for tree in trees for part in (tree.trunk, *tree.branches) for token in part]
        # tracemalloc sees NumPy's memory, and not torch's.
        return unpack(torch.from_numpy(tables[tuple(layers)][ids]), trees)

    def log_probs(_: LocalModel, prefix: Tokens, trees: Sequence[Tree]) -> list[list[torch.Tensor]]:
        return [[torch.full([len(branch)], -5.0) for branch in tree.branches] for tree in trees]

    def complete_lines(_: LocalModel, prefix: Tokens, lines: Sequence[Line], *__: object) -> list[Completion]:
        return [Completion(list(line.draft), [0.0] * len(line.draft), ended=True) for line in lines]

    def band(calibration: Calibration, claims: int) -> Band:
        """Noise leaves a wrong answer unsure, and `revise` would have nothing to do."""
        usual, on_context = usual_band(calibration, claims), calibration == probes[Basis.CONTEXT].calibration
        return replace(usual, flag_above=usual.pass_below) if on_context else usual

    passes = {"read": read, "log_probs": log_probs, "complete_lines": complete_lines}
    with patch.multiple(LocalModel, **passes), patch.object(Calibration, "band", band):
        yield
