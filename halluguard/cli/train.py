"""`halluguard train`"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from halluguard.cli import options
from halluguard.errors import InputError
from halluguard.lm.names import SMALL_MODEL

if TYPE_CHECKING:
    from halluguard.rows import Row

_TABLES = (["prompt", "target"], ["term", "description"])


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
    from halluguard.cli import inputs, render
    from halluguard.refine import training
    from halluguard.rows import vetted

    settings = training.Settings(
        model=model,
        precision="4bit" if qlora else None,
        rank=rank,
        layers=layers,
        epochs=epochs,
        learning_rate=learning_rate,
        batch_tokens=batch_tokens,
        seed=seed,
        checkpoint_every=checkpoint_every,
    )
    with inputs.usable(file, vetted(_rows(file), training.Material.require_usable)) as rows:
        material = training.Material.of(rows, file.name, seed)
        with _bar_for_each_phase() as show:
            training.train(material, out, settings, device=device, from_scratch=from_scratch, progress=show)
        render.saved("--adapters", out)


def _rows(file: Path) -> "list[Row]":
    from halluguard.rows import Row, content_suffix, read_rows, read_text

    if content_suffix(file) != ".txt":
        return read_rows(file, *_TABLES, ["text"])
    try:
        return read_rows(file, *_TABLES)  # Spreadsheets give tab-separated tables this ending too.
    except InputError:
        lines = enumerate(read_text(file).split("\n"), 1)
        if rows := [Row(f"line {number}", {"text": line}) for number, line in lines if line.strip()]:
            return rows
    raise InputError(f"{file} is empty: write a clean prompt on each line.")


@contextmanager
def _bar_for_each_phase() -> Iterator[Callable[[str, int, int, float | None], None]]:
    from tqdm import tqdm

    with ExitStack() as stack:
        bars: dict[str, Any] = {}

        def show(phase: str, done: int, total: int, loss: float | None) -> None:
            if phase not in bars:
                stack.close()
                bars[phase] = stack.enter_context(tqdm(desc=phase, total=total, initial=done, unit=""))
            if loss is not None:
                bars[phase].set_postfix(loss=loss, refresh=False)
            bars[phase].update(done - bars[phase].n)

        yield show
