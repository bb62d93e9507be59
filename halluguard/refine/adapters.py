"""Trained adapters on disk: a folder with `adapters.json` and two safetensors files."""

import hashlib
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from halluguard.errors import ModelError
from halluguard.storage import read_description, refusing_damage, restore, write_description, write_whole

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "weights"
DESCRIPTION = "adapters.json"
_PARTS = ("rewriter", "classifier")


@dataclass(frozen=True)
class Adapters:
    model: str
    revision: str | None
    shape: dict[str, Any]
    """The entries of the model's config that the weights depend on."""
    classifier_layers: list[int]
    settings: dict[str, Any]
    """How they were trained."""
    training_sets: dict[str, str]
    """Each set's name, and its terms."""
    rewriter: bytes = field(repr=False)
    classifier: bytes = field(repr=False)

    def description(self) -> dict[str, Any]:
        fields = asdict(self)
        digests = {part: hashlib.sha256(fields.pop(part)).hexdigest() for part in _PARTS}
        return {"format_version": FORMAT_VERSION, **fields, "sha256": digests}

    def save(self, folder: Path) -> None:
        """The description comes last: a folder without it holds no adapters yet."""
        for part in _PARTS:
            write_whole(folder / f"{part}.safetensors", getattr(self, part))
        write_description(folder / DESCRIPTION, self.description())

    @classmethod
    def load(cls, folder: Path) -> "Adapters":
        if not (folder / DESCRIPTION).exists():
            raise ModelError(
                f"There are no adapters in {folder}: name a folder that `halluguard train` wrote."
            )
        with refusing_damage(f"The adapter folder {folder}", ModelError):
            fields = read_description(folder / DESCRIPTION, FORMAT_VERSION)
            weights = {part: (folder / f"{part}.safetensors").read_bytes() for part in _PARTS}
            adapters = restore(cls, fields | weights)
            if adapters.description()["sha256"] != fields["sha256"]:
                raise ValueError("its weights fail their checksum")
        return adapters


@cache
def shipped() -> Adapters:
    return Adapters.load(SHIPPED)


def shape_of(config: object) -> dict[str, Any]:
    return {key: getattr(config, key, None) for key in ("model_type", "hidden_size", "num_hidden_layers")}
