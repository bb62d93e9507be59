"""Assemble the commands, and turn every deliberate error into one line and a status."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from halluguard.cli.ask import ask
from halluguard.cli.calibrate import calibrate
from halluguard.cli.check import check
from halluguard.cli.evaluate import evaluate
from halluguard.cli.fit import fit
from halluguard.cli.refine import refine
from halluguard.cli.serve import serve
from halluguard.cli.terminal import complain
from halluguard.cli.train import train
from halluguard.errors import HalluGuardError

app = typer.Typer(
    help="Repair a prompt, ask any chat model, and check the answer for hallucinations.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (ask, refine, check, calibrate, fit, train, serve):
    app.command()(command)
app.command("eval")(evaluate)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("halluguard-middleware"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    # Collecting torch's and transformers' objects would delay the exit by a second.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="halluguard")
    except HalluGuardError as error:
        complain(str(error))
        sys.exit(1)
