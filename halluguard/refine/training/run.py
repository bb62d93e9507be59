"""One training run: the rewriter, then the classifier, then a folder that `Refiner` loads."""

import hashlib
import random
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from halluguard.errors import InputError
from halluguard.refine.adapters import DESCRIPTION, Adapters, shape_of, shipped
from halluguard.refine.draft import Chat
from halluguard.refine.sabotage import sabotage
from halluguard.refine.tasks import Task, digest_chat
from halluguard.refine.training.examples import Example
from halluguard.refine.training.lessons import Lesson, damage
from halluguard.refine.training.settings import Settings
from halluguard.storage import write_whole

LONGEST_TEXT = 1000
"""Characters. The refiner reads nothing longer as a request."""
_MOST_LESSONS = 20_000
_CHECKPOINTS = "checkpoints"

Progress = Callable[[str, int, int, float | None], object]
"""Takes the phase, the work done in it, its work in all, and the last loss."""


class Material(NamedTuple):
    examples: list[Example]
    lessons: list[Lesson]
    sets: dict[str, str]
    """Each source's name, and its terms."""

    @classmethod
    def of(cls, rows: Iterable[Mapping[str, Any]], name: str, seed: int = 0) -> "Material":
        """Take pairs (`prompt`, `target`, perhaps `history`), clean `text`, and `term` with `description`."""
        material, draw = cls([], [], {name: "the user's own"}), random.Random(seed)
        for number, row in enumerate(rows, 1):
            try:
                material._add(row, draw)
            except InputError as error:
                raise InputError(f"{name}, row {number}: {error}") from None
        if not material.examples:
            raise InputError(f"{name} has no rows: add at least one.")
        return material

    def _add(self, row: Mapping[str, Any], draw: random.Random) -> None:
        if row.get("prompt") or row.get("target"):
            prompt, target = _cell(row, "prompt"), _cell(row, "target")
            if turns := Chat.read(row.get("history") or []).turns:
                self.examples.append(Example(Task.RESOLVE, prompt, target, digest_chat(turns)))
                return
            lesson = Lesson.of(prompt, target)
            self.examples.append(Example(Task.REWRITE if lesson.stage == 3 else Task.REPAIR, prompt, target))
            # Without the good version too, the classifier would learn that every prompt is faulty.
            self.lessons.extend([lesson, Lesson(target, target, 0)])
        elif row.get("term"):
            term = _cell(row, "term")
            context = _cell(row, "text") if row.get("text") else f"I read about {term}."
            self.examples.append(Example(Task.DESCRIBE, term, _cell(row, "description"), context))
        else:
            text = _cell(row, "text")
            self.examples.append(
                Example(Task.REPAIR, sabotage(text, draw.randrange(4), draw.randrange(2**32)), text)
            )
            self.lessons.extend([damage(text, draw, {}), damage(text, draw, {})])


def _cell(row: Mapping[str, Any], column: str) -> str:
    text = row.get(column)
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"no text in {column!r}: give prompt and target, or text, or term and description.")
    if len(text) > LONGEST_TEXT:
        raise InputError(f"{column!r} has {len(text):,} characters: keep it to {LONGEST_TEXT:,}.")
    return text.strip()


def train(
    material: Material,
    out: Path,
    settings: Settings,
    *,
    device: str | None = None,
    from_scratch: bool = False,
    progress: Progress = lambda *_: None,
) -> None:
    """Write adapters to `out`. Called again after a stop, it goes on from its last checkpoint.

    For the default model, training starts from the shipped adapters, unless `from_scratch`.
    """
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
    from halluguard.refine.training import heads, lora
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
    states = heads.read_lessons(
        reader, lessons, checkpoint, lambda done, total: progress("Classifier", done, total, None)
    )
    first = start.classifier if start else b""
    return Adapters(
        model=model.name,
        revision=model.revision,
        shape=shape_of(model.config),
        classifier_layers=heads.layers_for(model.config.num_hidden_layers),
        settings=asdict(settings),
        training_sets=(start.training_sets if start else {}) | material.sets,
        rewriter=save({name: weight.half() for name, weight in rewriter.items()}),
        classifier=heads.fit(lessons, states, settings.seed, first) if lessons else first,
    )
