"""A probe on disk: a folder with `probe.json` and `weights.safetensors`."""

import hashlib
import os
import re
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from halluguard.detect.calibration import Calibration
from halluguard.detect.layout import Demonstration
from halluguard.detect.two_pass import TwoPass
from halluguard.errors import InputError, ModelError, ProbeError
from halluguard.results import Basis
from halluguard.storage import read_description, refusing_damage, restore, write_description, write_whole

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "probes"
_FILES = _DESCRIPTION, _WEIGHTS = "probe.json", "weights.safetensors"
_HUB_ID = re.compile(r"(?P<name>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(?:@(?P<revision>\w[\w./-]*))?")


@dataclass(frozen=True)
class BaseModel:
    name: str
    revision: str | None
    shape: dict[str, Any]
    """The entries of its config that the probe depends on."""
    precision: str
    """The precision at which the thresholds were set."""


@dataclass(frozen=True)
class Probe:
    basis: Basis
    model: BaseModel
    layers: tuple[int, ...]
    demonstrations: tuple[Demonstration, ...]
    network: dict[str, Any]
    """The sizes that rebuild the network."""
    calibration: Calibration
    training_sets: dict[str, str]
    """Each set's name, and its terms."""
    weights: bytes
    languages: tuple[str, ...] = ("en",)
    two_pass: TwoPass | None = None
    """The paper's literal recipe, which makes `demonstrations` a pool to draw from."""

    def description(self) -> dict[str, Any]:
        fields = asdict(self)
        digest = hashlib.sha256(fields.pop("weights")).hexdigest()
        return {"format_version": FORMAT_VERSION, **fields, "weights_sha256": digest}

    def save(self, folder: Path) -> None:
        """Write beside the folder and move into place, so that an interruption leaves no half probe."""
        require_writable(folder)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
                staged = Path(scratch) / "probe"
                write_whole(staged / _WEIGHTS, self.weights)
                write_description(staged / _DESCRIPTION, self.description())
                _swap(staged, folder, Path(scratch) / "replaced")
        except OSError as error:
            raise InputError(f"Cannot write {folder} ({error.strerror}): choose another folder.") from error

    @classmethod
    def load(cls, folder: Path) -> "Probe":
        with refusing_damage(f"The probe in {folder}", ProbeError):
            fields = read_description(folder / _DESCRIPTION, FORMAT_VERSION)
            weights = (folder / _WEIGHTS).read_bytes()
            if hashlib.sha256(weights).hexdigest() != fields["weights_sha256"]:
                raise ValueError("its weights fail their checksum")
            probe = restore(cls, fields | {"weights": weights})
            if not probe.layers or not any(band.min_claims <= 1 for band in probe.calibration.bands):
                raise ValueError("it lacks its layers or thresholds")
            return probe


def _swap(staged: Path, folder: Path, replaced: Path) -> None:
    try:
        if folder.exists():
            folder.rename(replaced)
        staged.rename(folder)
    finally:
        if replaced.exists() and not folder.exists():
            replaced.rename(folder)


def require_writable(folder: Path) -> None:
    """Saving replaces the folder, so it may hold nothing but an earlier probe."""
    blocked = any(path.is_file() for path in (folder, *folder.parents))
    if blocked or (folder.exists() and {path.name for path in folder.iterdir()} - set(_FILES)):
        raise ProbeError(f"{folder} is taken by other files: choose a new folder.")
    parent = next(path for path in folder.absolute().parents if path.exists())
    if not os.access(parent, os.W_OK):
        raise ProbeError(f"Cannot write in {parent}: choose another folder.")


def locate(probe: str | Path) -> Path:
    """Text that is no folder may be `owner/name[@revision]` on the Hugging Face Hub, downloaded once."""
    folder = Path(probe).expanduser()
    hub_id = _HUB_ID.fullmatch(probe) if isinstance(probe, str) else None
    # A misspelt name in a folder that exists is a mistake, and is not sent anywhere.
    if hub_id is None or Path(hub_id["owner"]).exists():
        return folder
    from halluguard.lm.hub import download

    files = [f"{place}{name}" for place in ("", *(f"{basis}/" for basis in Basis)) for name in _FILES]
    try:
        return download(
            hub_id["name"],
            hub_id["revision"],
            files,
            needed=[f"**/{_WEIGHTS}"],
            what="probe",
            subfolders=True,
        )
    except ModelError as error:
        raise ProbeError(f"There is no folder {probe}. {error}") from error


def load_probes(folder: Path) -> dict[Basis, Probe]:
    """Load one probe, or a folder that has a subfolder for each of some bases."""
    places = (folder, *(folder / basis for basis in Basis))
    # Half a probe is refused. Were it skipped, the shipped one would silently take its place.
    folders = [place for place in places if any((place / name).exists() for name in _FILES)]
    if not folders:
        raise ProbeError(
            f"There is no probe in {folder}: name a folder that `halluguard fit` or `calibrate` wrote."
        )
    return {probe.basis: probe for probe in map(Probe.load, folders)}
