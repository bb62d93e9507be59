"""A probe on disk: a folder with `probe.json` and `weights.safetensors`."""

import hashlib
import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from halluguard.detect.calibration import Band, Calibration
from halluguard.detect.layout import Demonstration
from halluguard.detect.two_pass import TwoPass
from halluguard.errors import ModelError, ProbeError
from halluguard.results import Basis

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "probes"
_DESCRIPTION, _WEIGHTS = "probe.json", "weights.safetensors"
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
                staged.mkdir()
                (staged / _WEIGHTS).write_bytes(self.weights)
                (staged / _DESCRIPTION).write_text(json.dumps(self.description(), indent=1) + "\n")
                _swap(staged, folder, Path(scratch) / "replaced")
        except OSError as error:
            raise ProbeError(f"Cannot write {folder} ({error.strerror}): choose another folder.") from error

    @classmethod
    def load(cls, folder: Path) -> "Probe":
        try:
            fields = json.loads((folder / _DESCRIPTION).read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise ProbeError(
                    f"The probe in {folder} has format {fields['format_version']}, and this release "
                    f"reads up to {FORMAT_VERSION}: upgrade halluguard-middleware."
                )
            weights = (folder / _WEIGHTS).read_bytes()
            if hashlib.sha256(weights).hexdigest() != fields["weights_sha256"]:
                raise ValueError("its weights fail their checksum")
            return cls._from_description(fields, weights)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ProbeError(
                f"The probe in {folder} is damaged ({error!r}): copy or make it again."
            ) from error

    @classmethod
    def _from_description(cls, fields: Mapping[str, Any], weights: bytes) -> "Probe":
        bands = tuple(Band(**band) for band in fields["calibration"]["bands"])
        if two_pass := fields.get("two_pass"):
            shots = tuple(Demonstration(**shown) for shown in two_pass["shots"])
            two_pass = TwoPass(**two_pass | {"shots": shots})
        return cls(
            basis=Basis(fields["basis"]),
            model=BaseModel(**fields["model"]),
            layers=tuple(fields["layers"]),
            demonstrations=tuple(Demonstration(**shown) for shown in fields["demonstrations"]),
            network=fields["network"],
            calibration=Calibration(**fields["calibration"] | {"bands": bands}),
            training_sets=fields["training_sets"],
            weights=weights,
            languages=tuple(fields["languages"]),
            two_pass=two_pass,
        )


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
    if blocked or (folder.exists() and {path.name for path in folder.iterdir()} - {_DESCRIPTION, _WEIGHTS}):
        raise ProbeError(f"{folder} is taken by other files: choose a new folder.")


def locate(probe: str | Path) -> Path:
    """A folder, or else `owner/name[@revision]` on the Hugging Face Hub, which is downloaded once."""
    folder = Path(probe).expanduser()
    hub_id = _HUB_ID.fullmatch(probe if isinstance(probe, str) else probe.as_posix())
    # A misspelt name in a folder that exists is a mistake, and is not sent anywhere.
    if hub_id is None or Path(hub_id["owner"]).exists():
        return folder
    from halluguard.lm.hub import download

    files = [
        f"{place}{name}"
        for place in ("", *(f"{basis}/" for basis in Basis))
        for name in (_DESCRIPTION, _WEIGHTS)
    ]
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
    folders = [
        path for path in (folder, *(folder / basis for basis in Basis)) if (path / _DESCRIPTION).exists()
    ]
    if not folders:
        raise ProbeError(
            f"There is no probe in {folder}: name a folder that `halluguard fit` or `calibrate` wrote."
        )
    return {probe.basis: probe for probe in map(Probe.load, folders)}
