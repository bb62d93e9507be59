"""Keep hidden states on disk, so that a long run resumes and a second one is quick."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from halluguard.lm.model import LocalModel
from halluguard.lm.packing import Tokens, Tree, TreeStates, unpack

DEFAULT_CACHE = Path.home() / ".cache" / "halluguard"


class CachedModel:
    def __init__(self, model: LocalModel, folder: Path) -> None:
        self.tokenizer, self.config = model.tokenizer, model.config
        self.device, self.precision = model.device, model.precision
        self._model, self._folder = model, folder
        folder.mkdir(parents=True, exist_ok=True)

    def read(self, prefix: Tokens, trees: Sequence[Tree], layers: Sequence[int]) -> list[TreeStates]:
        setting = (self._model.name, self._model.revision, self._model.precision, list(prefix), list(layers))
        keys = [hashlib.sha256(repr((setting, tuple(tree))).encode()).hexdigest()[:32] for tree in trees]
        paths = [self._folder / f"{key}.safetensors" for key in keys]
        missing = {path: tree for path, tree in zip(paths, trees, strict=True) if not path.exists()}
        if missing:
            for path, states in zip(
                missing, self._model.read(prefix, list(missing.values()), layers), strict=True
            ):
                partial = path.with_suffix(".partial")
                save_file({"states": torch.cat([states.trunk, *states.branches]).half().cpu()}, partial)
                partial.replace(path)
        return [
            unpack(load_file(path, backend="pread")["states"], [tree])[0]
            for path, tree in zip(paths, trees, strict=True)
        ]
