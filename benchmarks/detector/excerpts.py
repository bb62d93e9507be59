"""What reading only an excerpt costs and buys, where a splice would do most harm.

python -m benchmarks.detector.excerpts [--split test]

Each minimal pair's document stands in one text with all those of its domain and a few more.
"""

import argparse
import random
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from unittest.mock import patch

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.intervals import with_interval
from halluguard import Basis, Detector
from halluguard.detect.training.examples import Example
from halluguard.detect.training.own_sets import minimal_pairs

_FROM_OTHER_DOMAINS = 8
_PAIRS = 2


def among_others(examples: list[Example]) -> Iterator[list[Example]]:
    """Yield a few faithful and changed claims for each document."""
    draw = random.Random(0)
    for _, group in groupby(examples, attrgetter("passages")):
        its = list(group)
        alike = {example.passages[0] for example in examples if example.group == its[0].group}
        others = sorted({example.passages[0] for example in examples} - alike)
        texts = [*sorted(alike), *draw.sample(others, _FROM_OTHER_DOMAINS)]
        draw.shuffle(texts)
        pairs = draw.sample(list(zip(its[::2], its[1::2], strict=True)), _PAIRS)
        yield [replace(example, passages=("\n\n".join(texts),)) for pair in pairs for example in pair]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    groups = list(among_others(minimal_pairs(parser.parse_args().split)))
    detector = Detector()
    detector.check("The hall seats 400.", context="The hall seats 400 people.")
    ways = {
        "an excerpt": nullcontext(),
        "the whole text": patch("halluguard.detect.plan.excerpt", lambda _, window, *__: window),
    }
    checks, seconds = {name: [] for name in ways}, {name: [] for name in ways}
    for first, *rest in groups:
        for name, way in ways.items():
            with way:
                started = time.process_time()
                checks[name].append(detector.check(**first.row(Basis.CONTEXT)))
                seconds[name].append(time.process_time() - started)
                checks[name] += detector.check_many([example.row(Basis.CONTEXT) for example in rest])

    examples = [example for group in groups for example in group]
    wrong, texts = np.array([example.wrong for example in examples]), [e.passages for e in examples]
    size = np.mean([len(text) for (text,) in texts])
    print(f"{len(examples)} claims on {len(groups)} texts of {size:,.0f} characters\n")
    print(
        "| the model reads | a new text | AUROC | right, `flagged` | wrong, `passed` |\n|---|---|---|---|---|"
    )
    for name, its in checks.items():
        risks, verdicts = np.array([check.risk or 0 for check in its]), np.array([c.verdict for c in its])
        statistics = (
            lambda kept, risks=risks: roc_auc_score(wrong[kept], risks[kept]),
            lambda kept, verdicts=verdicts: (verdicts[kept][~wrong[kept]] == "flagged").mean(),
            lambda kept, verdicts=verdicts: (verdicts[kept][wrong[kept]] == "passed").mean(),
        )
        cells = " | ".join(with_interval(statistic, texts) for statistic in statistics)
        print(f"| {name} | {np.mean(seconds[name]):.2f} s | {cells} |")


if __name__ == "__main__":
    main()
