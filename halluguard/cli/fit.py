"""`halluguard fit`"""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from halluguard.cli import options
from halluguard.detect.method import Head, Method
from halluguard.errors import InputError
from halluguard.results import Basis

_LAYOUTS = (["answer", "wrong"], ["statement", "label"])


def fit(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="Your labelled rows. Default: the public sets.")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="ID", help="A causal model's Hugging Face id[@revision] or folder. Default: the shipped."
        ),
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the probes.")] = Path("probes"),
    basis: Annotated[list[Basis] | None, Option(help="Fit only this probe. Repeat for more.")] = None,
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Read the public sets from here instead of downloading them.")
    ] = None,
    literal: Annotated[
        bool, Option("--literal", help="The paper's recipe: two passes, fresh triplets, last layer, MLP.")
    ] = False,
    head: Annotated[Head | None, Option(help="The classifier. Default: pooled.")] = None,
    layers: Annotated[
        str | None,
        Option(metavar="LIST", help="As in 16,18; or last; or sweep, the default for a new model."),
    ] = None,
    k: Annotated[
        int | None, Option("-k", "--k", metavar="N", help="How many triplets open the prompt.")
    ] = None,
    correction_ratio: Annotated[
        float, Option(metavar="SHARE", help="Share of the triplets that the model got wrong.")
    ] = 0.5,
    pool: Annotated[
        Path | None,
        Option(metavar="FILE", help="Labelled rows to take triplets from. The probe stores them."),
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", min=0, max=2**32, help="Of the triplets' order and the training.")
    ] = 0,
    false_alarms: options.FalseAlarms = 0.1,
    misses: options.Misses = 0.1,
    cache: Annotated[
        Path | None, Option(metavar="DIR", help="Keep hidden states here, so that a stopped run resumes.")
    ] = None,
    device: options.Device = None,
    precision: options.Precision = None,
    as_json: Annotated[
        bool, Option("--json", help="Print one JSON object a probe, and nothing else.")
    ] = False,
) -> None:
    """Fit probes for any causal model.

    FILE needs the columns answer and wrong, and may have question, context, samples and group; or else
    statement and label, where 1 is true. Without FILE, the recipe of the shipped probes is run.
    """
    from halluguard import detect
    from halluguard.cli import inputs, tables, terminal

    with ExitStack() as stack:
        rows, shown = (
            stack.enter_context(inputs.usable(path, inputs.read_labelled(path, *_LAYOUTS))) if path else None
            for path in (file, pool)
        )
        method = Method(literal, head, _layers(layers), k, correction_ratio, shown, seed)
        stack.enter_context(terminal.warnings_at_end())
        fitted = detect.fit(
            rows,
            out,
            model=model,
            method=method,
            bases=basis,
            data=data,
            cache=cache,
            device=device,
            precision=precision,
            false_alarms=false_alarms,
            misses=misses,
        )
        results = [probe.to_dict() for probe in fitted]
        if as_json:
            print(*map(json.dumps, results), sep="\n")
        else:
            tables.fitted(results, out)


def _layers(text: str | None) -> list[int] | Literal["sweep"] | None:
    if text is None:
        return None
    try:
        return "sweep" if text == "sweep" else [int(layer) for layer in text.replace("last", "-1").split(",")]
    except ValueError:
        raise InputError(
            f"Unknown layers {text!r}: write numbers such as 16,18, or last, or sweep."
        ) from None
