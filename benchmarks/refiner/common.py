"""What the refiner's benchmarks share. Thresholds are chosen on `validation`, and `test` is reported."""

import argparse
import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from scipy.stats import binomtest

from halluguard.lm.names import Precision

SEED = 0


def parser(description: str | None, rows: int) -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    shared.add_argument("data", type=Path, help="the data folder that docs/training.md describes")
    shared.add_argument("--split", choices=["test", "validation"], default="test")
    shared.add_argument("--rows", type=int, default=rows, help="rows drawn from each large set")
    shared.add_argument("--precision", choices=get_args(Precision))
    shared.add_argument("--outputs", type=Path, help="write the rows that are worth a look to this file")
    return shared


def sample(items: Sequence, count: int) -> list:
    return random.Random(SEED).sample(list(items), min(count, len(items)))


def words(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub("['’]", "", text.casefold()))


def rate(hits: Sequence[bool]) -> str:
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return f"{100 * sum(hits) / len(hits):.1f} ({100 * low:.1f} to {100 * high:.1f})"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
