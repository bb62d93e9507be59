"""Rebuild the shipped adapters: `python -m halluguard.refine.training DATA OUT`."""

from pathlib import Path
from typing import Annotated

import typer

from halluguard.errors import HalluGuardError
from halluguard.refine.training import Material, Settings, train
from halluguard.refine.training.recipe import TRAINING_SETS, classifier_lessons, rewriter_examples


def rebuild(
    data: Annotated[Path, typer.Argument(help="The folder that holds the public sets.")],
    out: Annotated[Path, typer.Argument(help="A new folder for the adapters.")],
    int8: Annotated[bool, typer.Option(help="Run the frozen layers in 8 bits, on an x86 CPU.")] = False,
) -> None:
    try:
        material = Material(rewriter_examples(data), classifier_lessons(data), TRAINING_SETS)
        settings = Settings(precision="int8" if int8 else None, learning_rate=1e-3)
        train(material, out, settings, from_scratch=True, progress=_report)
    except HalluGuardError as error:
        raise SystemExit(str(error)) from error


def _report(phase: str, done: int, total: int, loss: float | None) -> None:
    print(f"{phase}: {done} of {total}", "" if loss is None else f"loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    typer.run(rebuild)
