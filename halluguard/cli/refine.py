"""`halluguard refine`"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from halluguard.cli import options


def refine(
    text: options.Prompt = None,
    file: options.InputFile = None,
    glossary: options.Glossary = None,
    history: Annotated[
        Path | None, Option(metavar="FILE", help="The conversation so far: rows with role and content.")
    ] = None,
    cleaning: Annotated[bool, Option(help="Run the three stages.")] = True,
    rewriting: options.Rewriting = "safe",
    descriptions: Annotated[bool, Option(help="Append descriptions of terms.")] = True,
    generate: options.Generate = False,
    ranking: Annotated[bool, Option(help="Rank generated descriptions by perplexity.")] = True,
    adapters: options.Adapters = None,
    device: options.Device = None,
    workers: options.Workers = None,
    as_json: options.AsJson = False,
) -> None:
    """Repair a prompt, and show what changed.

    An --input file needs a column named prompt.
    """
    from halluguard import Detector, Refiner
    from halluguard.cli import batches, inputs, render
    from halluguard.refine.refiner import require_prompt

    rows = inputs.gather("prompt", text, file, lambda row: require_prompt(row["prompt"]))
    messages = inputs.read_history(history) if history else []

    def start() -> Callable[[list[inputs.Values]], list[inputs.Values]]:
        refiner = Refiner(
            glossary=glossary,
            cleaning=cleaning,
            rewriting=rewriting,
            descriptions=descriptions,
            generate=generate,
            ranking=ranking,
            detector=Detector(device=device) if generate else None,
            adapters=adapters,
            device=device,
        )
        return lambda batch: [
            result.to_dict()
            for result in refiner.refine_many([row["prompt"] for row in batch], [messages] * len(batch))
        ]

    batches.run_rows_on_workers(
        "Refining",
        rows,
        start,
        lambda _, result: render.refinement(result),
        as_json=as_json,
        workers=workers,
        device=device,
    )
