"""`halluguard refine`"""

from halluguard.cli import options

_ROWS_AT_ONCE = 32


def refine(
    text: options.Prompt = None,
    file: options.InputFile = None,
    glossary: options.Glossary = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Repair a prompt, and show what changed.

    An --input file needs a column named prompt.
    """
    from halluguard import Refiner
    from halluguard.cli import batches, inputs, render

    rows = batches.with_usable_prompts(inputs.gather("prompt", text, file))
    refiner = Refiner(glossary=glossary, device=device)
    batches.run_rows(
        "Refining",
        rows,
        lambda batch: [result.to_dict() for result in refiner.refine_many([row["prompt"] for row in batch])],
        lambda _, result: render.refinement(result),
        at_once=_ROWS_AT_ONCE,
        as_json=as_json,
    )
