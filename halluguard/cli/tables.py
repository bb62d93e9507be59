"""Show the figures of a calibration, a fit or an evaluation."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.table import Table

from halluguard.cli.render import Fields, saved
from halluguard.cli.terminal import printable

_RATES = {"false_alarms": "false alarms", "misses": "misses", "decided": "decided"}


def calibration(results: Iterable[Fields], out: Path) -> None:
    table = Table("basis", "right", "wrong", *_RATES.values(), box=None)
    for result in results:
        cells = ("{value:.0%} ({low:.0%} to {high:.0%})".format(**result[name]) for name in _RATES)
        table.add_row(result["basis"], str(result["right"]), str(result["wrong"]), *cells)
    _print(table)
    saved("--probe", out)


def fitted(results: Iterable[Fields], out: Path) -> None:
    for result in results:
        layers = ", ".join("last" if layer == -1 else str(layer) for layer in result["layers"])
        print(f"{result['basis']} probe, layers {layers}")
        if sweep := ", ".join(f"{layer}: {auroc:.1%}" for layer, auroc in result["sweep"].items()):
            print(f"AUROC by layer: {sweep}")
        table = Table("held-out rows", "right", "wrong", "AUROC", *_RATES.values(), box=None)
        for found in result["sets"]:
            rates = found["rates"]
            shares = (
                f"{share:.1%}" for share in (found["auroc"], *(rates[name]["value"] for name in _RATES))
            )
            table.add_row(found["name"], str(rates["right"]), str(rates["wrong"]), *shares)
        _print(table)
    saved("--probe", out)


def evaluation(summary: Fields, out: Path) -> None:
    from halluguard.evaluate.folder import REPORT
    from halluguard.evaluate.report.findings import findings
    from halluguard.evaluate.report.measures import QUALITY, scored

    shown = scored(summary, QUALITY)
    table = Table("arm", "stage", "n", "failed", *(measure.label for measure in shown), box=None)
    for name, arm in summary["arms"].items():
        for stage, figures in arm["stages"].items():
            cells = (measure.text(figures[measure.name]) for measure in shown)
            table.add_row(printable(name), stage, str(figures["n"]), str(figures["failed"]), *cells)
    _print(table)
    for line in (*(finding.text for finding in findings(summary)), f"Report: {out / REPORT}"):
        print(printable(line))


def _print(table: Table) -> None:
    Console(markup=False, emoji=False, highlight=False).print(table, "")
