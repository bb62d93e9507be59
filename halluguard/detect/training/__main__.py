"""Rebuild the shipped probes: `python -m halluguard.detect.training DATA`."""

from pathlib import Path
from typing import Annotated

import typer
from sklearn.metrics import roc_auc_score

from halluguard.detect.probe import SHIPPED, Probe
from halluguard.detect.training.build import HeldOut, build_probe
from halluguard.detect.training.cache import DEFAULT_CACHE
from halluguard.detect.training.recipes import RECIPES
from halluguard.detect.training.thresholds import Achieved
from halluguard.errors import HalluGuardError
from halluguard.lm.model import shared_model
from halluguard.results import Basis


def rebuild(
    data: Annotated[Path, typer.Argument(help="The folder that holds the public sets.")],
    basis: Annotated[list[Basis] | None, typer.Option(help="Rebuild only these.")] = None,
    out: Path = SHIPPED,
    cache: Annotated[
        Path, typer.Option(help="Hidden states are kept here, so a stopped run resumes.")
    ] = DEFAULT_CACHE,
    int8: Annotated[bool, typer.Option(help="Read in 8 bits, which is twice as fast on an x86 CPU.")] = False,
) -> None:
    for chosen in basis or list(Basis):
        try:
            model = shared_model(RECIPES[chosen].model, precision="int8" if int8 else None)
            probe, held_out = build_probe(chosen, RECIPES[chosen], model, data, cache)
            probe.save(out / chosen)
        except HalluGuardError as error:
            raise SystemExit(str(error)) from error
        _report(probe, held_out)


def _report(probe: Probe, held_out: HeldOut) -> None:
    print(f"{probe.basis}, on rows held out of each fold: AUROC, right flagged, wrong passed, decided")
    for source, rows in held_out.items():
        wrong = [answer.example.wrong for answer, _ in rows]
        if len(set(wrong)) == 2:
            auroc = roc_auc_score(wrong, [probe.calibration.risk(scores) for _, scores in rows])
            rates = Achieved.of(probe.basis, [probe.calibration.verdict(scores) for _, scores in rows], wrong)
            shares = (f"{rate.value:6.1%}" for rate in (rates.false_alarms, rates.misses, rates.decided))
            print(f"  {source.name:30} n={len(rows):<5} {auroc:.3f}", *shares)


if __name__ == "__main__":
    typer.run(rebuild)
