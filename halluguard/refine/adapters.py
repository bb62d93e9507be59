"""Trained adapters on disk: a folder with `adapters.json` and two safetensors files."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from halluguard.errors import InputError, ModelError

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
            write_atomically(folder / f"{part}.safetensors", getattr(self, part))
        write_atomically(folder / DESCRIPTION, f"{json.dumps(self.description(), indent=1)}\n".encode())

    @classmethod
    def load(cls, folder: Path) -> "Adapters":
        if not (folder / DESCRIPTION).exists():
            raise ModelError(
                f"There are no adapters in {folder}: name a folder that `halluguard train` wrote."
            )
        try:
            fields = json.loads((folder / DESCRIPTION).read_bytes())
            if (version := fields.pop("format_version")) > FORMAT_VERSION:
                raise ModelError(
                    f"The adapters in {folder} have format {version}, and this release reads up to "
                    f"{FORMAT_VERSION}: upgrade halluguard-middleware."
                )
            digests = fields.pop("sha256")
            fields |= {part: (folder / f"{part}.safetensors").read_bytes() for part in _PARTS}
            adapters = cls(**fields)
            if adapters.description()["sha256"] != digests:
                raise ValueError("their weights fail their checksum")
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(
                f"The adapters in {folder} are damaged ({error!r}): copy or train them again."
            ) from error
        return adapters


@cache
def shipped() -> Adapters:
    return Adapters.load(SHIPPED)


def shape_of(config: object) -> dict[str, Any]:
    return {key: getattr(config, key, None) for key in ("model_type", "hidden_size", "num_hidden_layers")}


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_suffix(".partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}): choose another folder.") from error
