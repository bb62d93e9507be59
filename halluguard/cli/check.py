"""`halluguard check`"""

from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option

from halluguard.cli import options


def check(
    text: Annotated[
        str | None, Argument(metavar="TEXT", help="The answer, or - to read standard input.")
    ] = None,
    file: options.InputFile = None,
    question: Annotated[str | None, Option(metavar="TEXT", help="The question that was answered.")] = None,
    context: options.ContextFiles = None,
    samples: Annotated[
        list[str] | None,
        Option(
            "--samples", "--sample", metavar="TEXT", help="Another answer of the same model. Repeat for more."
        ),
    ] = None,
    probe: options.Probe = None,
    device: options.Device = None,
    workers: options.Workers = None,
    as_json: options.AsJson = False,
) -> None:
    """Check an answer, claim by claim.

    An --input file needs a column named answer, and may have question, context and samples. The options of
    those names fill the cells that are empty.
    """
    from halluguard import Detector
    from halluguard.cli import batches, inputs, render

    passages = inputs.read_passages(context)
    rows = inputs.gather("answer", text, file, question=question, context=passages, samples=samples)

    def start() -> Callable[[list[inputs.Values]], list[inputs.Values]]:
        detector = Detector(probe=probe, device=device)
        return lambda batch: [result.to_dict() for result in detector.check_many(batch)]

    batches.run_rows_on_workers(
        "Checking",
        rows,
        start,
        lambda row, result: render.checked_answer(
            "" if row["answer"] is None else str(row["answer"]), result
        ),
        as_json=as_json,
        workers=workers,
        device=device,
    )
