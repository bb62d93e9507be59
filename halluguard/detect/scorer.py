"""A probe joined to its model."""

from collections.abc import Iterator, Sequence
from typing import Any

import safetensors.torch
import torch

from halluguard.detect.features import extract, read_tasks
from halluguard.detect.network import Batch, ProbeNetwork, probe_device
from halluguard.detect.plan import Task
from halluguard.detect.probe import Probe
from halluguard.detect.reader import Reader, StateSource
from halluguard.detect.verdicts import Scored
from halluguard.errors import ModelError, ProbeError


def model_shape(config: Any) -> dict[str, Any]:
    return {
        name: getattr(config, name)
        for name in ("model_type", "hidden_size", "num_hidden_layers", "vocab_size")
    }


class Scorer:
    def __init__(self, probe: Probe, model: StateSource) -> None:
        if (shape := model_shape(model.config)) != probe.model.shape:
            raise ProbeError(
                f"The {probe.basis} probe was made for {probe.model.shape}, but {probe.model.name} "
                f"is {shape}: use the model that it was made for."
            )
        self.model = model
        self._reader = Reader(model, probe.demonstrations, probe.layers, probe.two_pass)
        try:
            # On the meta device, building the network draws nothing from the caller's random numbers.
            with torch.device("meta"):
                self._network = ProbeNetwork(**probe.network)
            self._network.load_state_dict(safetensors.torch.load(probe.weights), assign=True)
        except (RuntimeError, TypeError, ValueError) as error:
            raise ProbeError(
                f"The {probe.basis} probe's weights do not fit its description: make it again."
            ) from error
        self._network.float().eval().requires_grad_(False).to(probe_device(model.device))

    def score(self, tasks: Sequence[Task]) -> Iterator[dict[Task, Scored]]:
        """Yield scores a step at a time, so that the caller can stop early."""
        for step in read_tasks(self._reader, tasks):
            features = extract(self._network.projection, step)
            scores = self._network(Batch.of(features)).cpu()
            if not scores.isfinite().all():
                raise ModelError(f"The model overflowed at {self.model.precision}: use precision='fp32'.")
            yield {
                task: Scored(score, found.evidence)
                for (task, _), found, score in zip(step, features, scores.tolist(), strict=True)
            }
