"""`halluguard train`"""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from halluguard.cli import options
from halluguard.errors import InputError
from halluguard.lm.names import SMALL_MODEL

_LAYOUTS = (["prompt", "target"], ["term", "description"], ["text"])


def train(
    file: Annotated[Path, Argument(metavar="FILE", help="Your pairs, clean prompts or terms.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the adapters and the checkpoints.")],
    model: Annotated[
        str, Option(metavar="NAME", help="A Hugging Face causal model, or its folder.")
    ] = SMALL_MODEL,
    qlora: Annotated[bool, Option("--qlora/--lora", help="Train on 4-bit weights, or on full ones.")] = True,
    rank: Annotated[int, Option(metavar="N", help="The adapter's rank.")] = 16,
    layers: Annotated[int, Option(metavar="N", help="How many of the top layers are adapted.")] = 12,
    epochs: Annotated[int, Option(metavar="N", help="Passes over the rows.")] = 1,
    learning_rate: Annotated[float, Option(metavar="RATE", help="The highest learning rate.")] = 3e-4,
    batch_tokens: Annotated[int, Option(metavar="N", help="Tokens in a step.")] = 256,
    checkpoint_every: Annotated[int, Option(metavar="STEPS", help="Steps between checkpoints.")] = 25,
    seed: Annotated[int, Option(metavar="N", help="Decides the sabotage and the order of the rows.")] = 0,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not start from the shipped adapters.")
    ] = False,
    device: options.Device = None,
) -> None:
    """Train the refiner's adapters on your own rows.

    FILE needs the columns prompt and target (and may have history), or text (clean prompts, which are
    sabotaged), or term and description. After a stop, the same command goes on from its last checkpoint.
    """
    from tqdm import tqdm

    from halluguard.cli import render
    from halluguard.refine import training

    # A folder is recorded by its full path, so that the adapters work from anywhere.
    name = str(Path(model).resolve()) if Path(model).is_dir() else model
    settings = training.Settings(
        name,
        "4bit" if qlora else None,
        rank,
        layers,
        epochs,
        learning_rate,
        batch_tokens,
        seed,
        checkpoint_every,
    )
    material = training.Material.of(_rows(file), file.name, seed)
    with ExitStack() as stack:
        bars: dict[str, Any] = {}

        def show(phase: str, done: int, total: int, loss: float | None) -> None:
            if phase not in bars:
                stack.close()
                bars[phase] = stack.enter_context(tqdm(desc=phase, total=total, initial=done, unit=""))
            if loss is not None:
                bars[phase].set_postfix(loss=loss, refresh=False)
            bars[phase].update(done - bars[phase].n)

        training.train(material, out, settings, device=device, from_scratch=from_scratch, progress=show)
    render.saved(f"--adapters {out}")


def _rows(file: Path) -> list[dict[str, Any]]:
    from halluguard.rows import read_records, read_rows, read_text

    if file.suffix.lower() == ".txt":
        return [{"text": line} for line in read_text(file).splitlines() if line.strip()]
    problems = []
    for columns in _LAYOUTS:
        try:
            read_rows(file, columns)
        except InputError as error:
            problems.append(str(error))
        else:
            return [_with_history(file, row) for row in read_records(file, columns)]
    other_layouts = (
        "" if len(set(problems)) == 1 else " The columns may also be term and description, or text."
    )
    raise InputError(problems[0] + other_layouts)


def _with_history(file: Path, row: dict[str, Any]) -> dict[str, Any]:
    """A table holds the list of messages as JSON."""
    history = row.get("history")
    try:
        return row | {"history": json.loads(history)} if history and isinstance(history, str) else row
    except (ValueError, RecursionError):
        raise InputError(f"{file} has a history that is not JSON: write it as a list of messages.") from None
