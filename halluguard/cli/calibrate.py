"""`halluguard calibrate`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from halluguard.cli import options


def calibrate(
    file: Annotated[Path, Argument(metavar="FILE", help="Your labelled answers.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the calibrated probe.")],
    false_alarms: options.FalseAlarms = 0.1,
    misses: options.Misses = 0.1,
    probe: options.Probe = None,
    device: options.Device = None,
    as_json: Annotated[
        bool, Option("--json", help="Print one JSON object a basis, and nothing else.")
    ] = False,
) -> None:
    """Set the thresholds from your own labelled answers.

    FILE needs the columns answer and wrong (1 or 0, true or false, yes or no), and may have question, context
    and samples.
    """
    from halluguard import detect
    from halluguard.cli import inputs, tables, terminal

    detector = detect.Detector(probe=probe, device=device)
    with inputs.usable(file, inputs.read_labelled(file, ["answer", "wrong"])) as rows:
        with terminal.progress("Scoring", len(rows)) as advance:
            achieved = detect.calibrate(
                rows, out, false_alarms=false_alarms, misses=misses, detector=detector, progress=advance
            )
        results = [basis.to_dict() for basis in achieved]
        if as_json:
            print(*map(json.dumps, results), sep="\n")
        else:
            tables.calibration(results, out)
