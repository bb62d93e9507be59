"""Keep hidden states on disk, so that a long run resumes and a second one is quick."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from halluguard.errors import InputError
from halluguard.lm.model import LocalModel
from halluguard.lm.packing import Tokens, Tree, TreeStates, unpack
from halluguard.storage import write_whole

FORMAT_VERSION = 1
DEFAULT_CACHE = Path.home() / ".cache" / "halluguard"


class CachedModel:
    def __init__(self, model: LocalModel, folder: Path) -> None:
        self.tokenizer, self.config = model.tokenizer, model.config
        self.device, self.precision = model.device, model.precision
        self._model, self._folder = model, folder
        # A model's own folder has no revision, and its weights may be written again.
        written = [path.stat().st_mtime_ns for path in sorted(Path(model.name).glob("*.safetensors"))]
        self._identity = (model.name, written or model.revision, model.precision)

    def read(self, prefix: Tokens, trees: Sequence[Tree], layers: Sequence[int]) -> list[TreeStates]:
        def compute(missing: list[Tree]) -> list[Tensor]:
            read = self._model.read(prefix, missing, layers)
            return [_halved(torch.cat([states.trunk, *states.branches])) for states in read]

        kept = self._kept(prefix, trees, list(layers), compute)
        return [unpack(states.to(self.device), [tree])[0] for states, tree in zip(kept, trees, strict=True)]

    def log_probs(self, prefix: Tokens, trees: Sequence[Tree]) -> list[list[Tensor]]:
        def compute(missing: list[Tree]) -> list[Tensor]:
            return [torch.cat(branches) for branches in self._model.log_probs(prefix, missing)]

        kept = self._kept(prefix, trees, "log_probs", compute)
        return [
            list(scores.split(list(map(len, tree.branches))))
            for scores, tree in zip(kept, trees, strict=True)
        ]

    def _kept(
        self,
        prefix: Tokens,
        trees: Sequence[Tree],
        what: object,
        compute: Callable[[list[Tree]], list[Tensor]],
    ) -> list[Tensor]:
        setting = (*self._identity, list(prefix), what)
        keys = [hashlib.sha256(repr((setting, tuple(tree))).encode()).hexdigest()[:32] for tree in trees]
        paths = [self._folder / f"{key}.safetensors" for key in keys]
        missing = {path: tree for path, tree in zip(paths, trees, strict=True) if not path.exists()}
        computed = compute(list(missing.values())) if missing else []
        for path, states in zip(missing, computed, strict=True):
            write_whole(path, save({"states": states.cpu()}, {"format_version": str(FORMAT_VERSION)}))
        return list(map(_load, paths))


def _load(path: Path) -> Tensor:
    try:
        with safe_open(path, framework="pt", backend="pread") as file:
            # A file that names no format has the first.
            if (version := int((file.metadata() or {}).get("format_version", 1))) > FORMAT_VERSION:
                raise ValueError(f"it has format {version}, and this release reads up to {FORMAT_VERSION}")
            states: Tensor = file.get_tensor("states")
    except (OSError, SafetensorError, ValueError) as error:
        raise InputError(
            f"Cannot use the cache in {path.parent} ({error}): empty it, or name another."
        ) from error
    return states


def _halved(states: Tensor) -> Tensor:
    """Some models' states are too large for fp16."""
    halved = states.half()
    return halved if halved.isfinite().all() else states
