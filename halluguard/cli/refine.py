"""`halluguard refine`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from halluguard.cli import options

_ROWS_AT_ONCE = 32


def refine(
    text: options.Prompt = None,
    file: options.InputFile = None,
    glossary: options.Glossary = None,
    history: Annotated[
        Path | None, Option(metavar="FILE", help="The conversation so far: rows with role and content.")
    ] = None,
    cleaning: Annotated[bool, Option(help="Run the three stages.")] = True,
    rewriting: Annotated[
        Literal["off", "safe", "bold"], Option(help="Which fragments and follow-ups are rewritten.")
    ] = "safe",
    descriptions: Annotated[bool, Option(help="Append descriptions of terms.")] = True,
    generate: Annotated[
        bool, Option("--generate", help="Also describe acronyms with the model, vetted by the detector.")
    ] = False,
    ranking: Annotated[bool, Option(help="Rank generated descriptions by perplexity.")] = True,
    adapters: Annotated[Path | None, Option(metavar="DIR", help="A folder that train wrote.")] = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Repair a prompt, and show what changed.

    An --input file needs a column named prompt.
    """
    from halluguard import Detector, Refiner
    from halluguard.cli import batches, inputs, render
    from halluguard.rows import read_records

    rows = batches.with_usable_prompts(inputs.gather("prompt", text, file))
    messages = read_records(history, ["role", "content"]) if history else []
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
    batches.run_rows(
        "Refining",
        rows,
        lambda batch: [
            result.to_dict()
            for result in refiner.refine_many([row["prompt"] for row in batch], [messages] * len(batch))
        ],
        lambda _, result: render.refinement(result),
        at_once=_ROWS_AT_ONCE,
        as_json=as_json,
    )
