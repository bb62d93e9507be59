"""`halluguard eval`"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from halluguard.cli import options
from halluguard.errors import HalluGuardError, InputError

_LIMIT_BROKEN = 3


def evaluate(
    file: Annotated[Path, Argument(metavar="FILE", help="The questions.")],
    out: Annotated[Path, Option(metavar="DIR", help="The run's folder. Use it again to resume or extend.")],
    model: options.ChatModel = None,
    judge: Annotated[
        str, Option(metavar="NAME", help="A LiteLLM model name, local or none.")
    ] = "gpt-3.5-turbo",
    arms: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="baseline and mpr (the default), mpr-full, mpr-no-cleaning, mpr-no-descriptions, "
            "mpr-no-ranking, guard, selfcheck, cove, critique, clarify, those four as NAME+mpr, or all.",
        ),
    ] = None,
    sabotage: Annotated[
        str, Option(metavar="0,1,2,3", help="Stages of damage to the questions. 0 leaves them as they are.")
    ] = "0",
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Take a sample of N questions.")] = None,
    seed: Annotated[int, Option(metavar="N", help="For the sample, the sabotage and the intervals.")] = 0,
    system: Annotated[str | None, Option(metavar="TEXT", help="An instruction for the model.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", min=1, help="The longest reply.")] = None,
    risk: Annotated[bool, Option(help="Have the detector read every answer.")] = True,
    concurrency: Annotated[int, Option(metavar="N", min=1, help="Questions in progress at once.")] = 8,
    fail_under: Annotated[
        list[str] | None,
        Option(metavar="LIMIT", help="Exit with 3 if a figure is lower, as in mpr.accuracy=0.8. Repeatable."),
    ] = None,
    fail_over: Annotated[
        list[str] | None,
        Option(metavar="LIMIT", help="Exit with 3 if a figure is higher, as in mpr.hi=0.2. Repeatable."),
    ] = None,
    glossary: options.Glossary = None,
    adapters: options.Adapters = None,
    probe: options.Probe = None,
    device: options.Device = None,
    as_json: Annotated[bool, Option("--json", help="Print the summary as JSON, and nothing else.")] = False,
) -> None:
    """Measure whether the guard helps, and write a report.

    FILE needs a column named question, and may have reference and context. A column named answer, or
    answer_NAME, is scored with no model call. GSM8K, SQuAD, NQ-open and Well-formed Queries are read as they
    were published.
    """
    from halluguard import detect
    from halluguard import evaluate as evaluation
    from halluguard.cli import tables, terminal
    from halluguard.evaluate import gate

    limits = gate.parse_limits(fail_under or (), fail_over or ())
    names = [name.strip() for listed in arms or () for name in listed.split(",") if name.strip()]
    with terminal.warnings_at_end():
        summary = evaluation.evaluate(
            file,
            evaluation.BUILTIN_ARMS if "all" in names else names or None,
            out=out,
            model=model,
            judge=judge,
            sabotage=_stages(sabotage),
            limit=limit,
            seed=seed,
            system=system,
            max_tokens=max_tokens,
            risk=risk,
            concurrency=concurrency,
            detector=detect.Detector(probe=probe, device=device),
            glossary=glossary,
            adapters=adapters,
            device=device,
            progress=partial(terminal.progress, "Evaluating"),
            on_plan=partial(gate.require_arms, limits),
        )
        if as_json:
            print(json.dumps(summary))
        else:
            tables.evaluation(summary, out)
    if breaches := gate.breaches(summary, limits):
        terminal.complain(f"{'; '.join(breaches)}.")
        raise Exit(_LIMIT_BROKEN)
    if all(figures["failed"] == figures["n"] for figures in summary["arms"].values()):
        raise HalluGuardError("Every row failed: mend the cause, and run the same command again.")
    if summary["left_out"]:
        raise Exit(1)


def _stages(listed: str) -> list[int]:
    try:
        return [int(stage) for stage in listed.split(",")]
    except ValueError:
        raise InputError(f"--sabotage takes stages from 0 to 3, as in 0,1,2,3, not {listed!r}.") from None
