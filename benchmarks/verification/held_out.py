"""Score the passages that the samples probe was trained on with the member that never saw each."""

from dataclasses import replace

import safetensors.torch

from halluguard import Basis, Detector


def keep_member(detector: Detector, member: int) -> Detector:
    """Cut a detector that has checked nothing yet down to one member."""
    probe, prefix = detector.probes[Basis.SAMPLES], f"members.{member}."
    weights = {
        name.replace(prefix, "members.0."): tensor
        for name, tensor in safetensors.torch.load(probe.weights).items()
        if name.startswith(prefix) or not name.startswith("members.")
    }
    network = probe.network | {"members": 1}
    detector.probes[Basis.SAMPLES] = replace(probe, network=network, weights=safetensors.torch.save(weights))
    return detector
