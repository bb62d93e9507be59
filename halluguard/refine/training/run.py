"""One training run: the rewriter, then the classifier, then a folder that `Refiner` loads."""

import hashlib
import random
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from halluguard.errors import InputError
from halluguard.refine.adapters import DESCRIPTION, Adapters, shape_of, shipped
from halluguard.refine.training.lessons import Lesson
from halluguard.refine.training.material import Material
from halluguard.refine.training.settings import Settings
from halluguard.storage import write_whole

_MOST_LESSONS = 20_000
_CHECKPOINTS = "checkpoints"

Progress = Callable[[str, int, int, float | None], object]
"""Takes the phase, the work done in it, its work in all, and the last loss."""


def train(
    material: Material,
    out: str | Path,
    settings: Settings,
    *,
    device: str | None = None,
    from_scratch: bool = False,
    progress: Progress = lambda *_: None,
) -> None:
    """Write adapters to `out`. Called again after a stop, it goes on from its last checkpoint.

    For the default model, training starts from the shipped adapters, unless `from_scratch`.
    """
    out = Path(out).expanduser()
    # A folder is recorded by its full path, so that the adapters work from anywhere.
    if (folder := Path(settings.model).expanduser()).is_dir():
        settings = replace(settings, model=str(folder.resolve()))
    if (out / DESCRIPTION).exists():
        raise InputError(f"{out} holds adapters already: choose a new folder.")
    start = None if from_scratch else _shipped_for(settings)
    if not material.lessons and not start:
        raise InputError(
            "The classifier has nothing to learn from: add clean text, or pairs without history."
        )
    if out.exists() and not (out / _CHECKPOINTS / "run").exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is taken by other files: choose a new folder.")
    # The checkpoint interval changes no result, so a run may resume with another.
    identity = (material, replace(settings, checkpoint_every=1), bool(start))
    run = hashlib.sha256(ascii(identity).encode()).hexdigest()
    write_whole(out / _CHECKPOINTS / "run", b"")
    _train(material, out, settings, device, start, run, progress).save(out)
    shutil.rmtree(out / _CHECKPOINTS)


def _shipped_for(settings: Settings) -> Adapters | None:
    if settings.model != shipped().model:
        return None
    if any(getattr(settings, name) != shipped().settings[name] for name in ("rank", "layers")):
        raise InputError("The shipped adapters have another rank or other layers: train from scratch.")
    return shipped()


def _train(
    material: Material,
    out: Path,
    settings: Settings,
    device: str | None,
    start: Adapters | None,
    run: str,
    progress: Progress,
) -> Adapters:
    from safetensors.torch import load, save

    from halluguard.lm.model import shared_model
    from halluguard.refine.training import classifier, lora
    from halluguard.refine.training.checkpoint import Checkpoint

    def checkpoint(name: object) -> Checkpoint:
        return Checkpoint(out / _CHECKPOINTS / f"{name}.safetensors", run)

    model = shared_model(settings.model, device=device, precision=settings.precision)
    rewriter = lora.tune(
        model,
        material.examples,
        settings,
        checkpoint("rewriter"),
        lambda done, total, loss: progress("Rewriter", done, total, loss),
        load(start.rewriter) if start else None,
    )
    # 4-bit weights shift the hidden states, and the classifier must know those that it will meet in use.
    reader = shared_model(settings.model, device=device) if settings.precision == "4bit" else model
    lessons: Sequence[Lesson] = material.lessons
    if len(lessons) > _MOST_LESSONS:
        lessons = random.Random(settings.seed).sample(lessons, _MOST_LESSONS)
    states = classifier.read_lessons(
        reader, lessons, checkpoint, lambda done, total: progress("Classifier", done, total, None)
    )
    first = start.classifier if start else b""
    return Adapters(
        model=model.name,
        revision=model.revision,
        shape=shape_of(model.config),
        classifier_layers=classifier.layers_for(model.config.num_hidden_layers),
        settings=asdict(settings),
        training_sets=(start.training_sets if start else {}) | material.sets,
        rewriter=save(rewriter),
        classifier=classifier.fit(lessons, states, settings.seed, first) if lessons else first,
    )
