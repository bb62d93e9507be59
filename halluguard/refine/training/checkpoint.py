"""The state of a run, kept so that a stopped one goes on where it was."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from halluguard.errors import InputError
from halluguard.refine.adapters import FORMAT_VERSION
from halluguard.storage import write_whole


class Checkpoint:
    """`run` is a digest of the data and the settings, so that no other run's state is taken."""

    def __init__(self, path: Path, run: str) -> None:
        self._path, self._identity = path, {"format_version": str(FORMAT_VERSION), "run": run}

    def load(self) -> tuple[int, dict[str, Tensor]]:
        if not self._path.exists():
            return 0, {}
        try:
            with safe_open(self._path, framework="pt", backend="pread") as file:
                notes = dict(file.metadata())
                step, state = int(notes.pop("step")), {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self._path} is damaged: delete it to start again.") from error
        if notes != self._identity:
            raise InputError(
                f"{self._path} comes from other data, other settings or another release: "
                "repeat that run, choose a new folder, or delete the file to start again."
            )
        return step, state

    def save(self, step: int, state: Mapping[str, Tensor]) -> None:
        write_whole(self._path, save(dict(state), self._identity | {"step": str(step)}))
