"""`halluguard eval`"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from halluguard.cli import options
from halluguard.errors import HalluGuardError, InputError

_LIMIT_BROKEN = 3


def evaluate(
    file: Annotated[Path, Argument(metavar="FILE", help="The questions.")],
    out: Annotated[Path, Option(metavar="DIR", help="The run's folder. Use it again to resume or extend.")],
    model: Annotated[
        str | None, Option(metavar="NAME", help="A LiteLLM model name. Default: a local model, with no key.")
    ] = None,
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
    from halluguard.cli import terminal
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
            device=device,
            progress=partial(terminal.progress, "Evaluating"),
            on_plan=partial(gate.require_arms, limits),
        )
        if as_json:
            print(json.dumps(summary))
        else:
            _show(summary, out)
    if breaches := gate.breaches(summary, limits):
        terminal.complain(f"{'; '.join(breaches)}.")
        raise Exit(_LIMIT_BROKEN)
    if all(figures["failed"] == figures["n"] for figures in summary["arms"].values()):
        raise HalluGuardError("Every row failed: mend the cause, and run the same command again.")


def _stages(listed: str) -> list[int]:
    try:
        return [int(stage) for stage in listed.split(",")]
    except ValueError:
        raise InputError(f"--sabotage takes stages from 0 to 3, as in 0,1,2,3, not {listed!r}.") from None


def _show(summary: dict[str, Any], out: Path) -> None:
    from rich.console import Console
    from rich.table import Table

    from halluguard.cli.terminal import printable
    from halluguard.evaluate.folder import REPORT
    from halluguard.evaluate.report.findings import findings
    from halluguard.evaluate.report.measures import MEASURES

    shown = [MEASURES[name] for name in ("accuracy", "hi", "cqs", "wr", "risk")]
    shown = [each for each in shown if any(arm[each.name] is not None for arm in summary["arms"].values())]
    table = Table("arm", "stage", "n", "failed", *(measure.label for measure in shown), box=None)
    for name, arm in summary["arms"].items():
        for stage, figures in arm["stages"].items():
            cells = (measure.text(figures[measure.name]) for measure in shown)
            table.add_row(printable(name), stage, str(figures["n"]), str(figures["failed"]), *cells)
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table, end="\n\n")
    for line in (*(finding.text for finding in findings(summary)), f"Report: {out / REPORT}"):
        console.print(printable(line), soft_wrap=True)
