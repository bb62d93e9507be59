"""Time a check against context beside sentence-by-sentence NLI, and score both on the same rows.

python -m benchmarks.detector.versus_nli DATA [--rows 30] [--also int8]

Each RAGTruth source gives one answer, so no reading of a document is ever reused.
"""

import argparse
import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.detector.baselines import NLI_MODEL, closest_premises
from benchmarks.intervals import with_interval
from halluguard import Basis, Detector
from halluguard.detect.plan import Planner, Task
from halluguard.detect.training import grounded_sets
from halluguard.detect.training.examples import Example
from halluguard.verify.scorers.encoder import Encoder

_PREMISE_WORDS = 280
"""What fits the NLI model's 512 tokens beside a claim."""


def whole_context(example: Example, _: Task) -> list[str]:
    words = "\n".join(example.passages).split(" ")
    pieces = np.array_split(np.array(words), -(-len(words) // _PREMISE_WORDS))
    return [" ".join(piece) for piece in pieces]


def by_nli(encoder: Encoder, premises: Callable[[Example, Task], list[str]], example: Example) -> float:
    """The worst claim's chance that no premise entails it."""
    tasks = Planner().plan(example.row(Basis.CONTEXT)).tasks
    pairs = [[(premise, task.claim.statement) for premise in premises(example, task)] for task in tasks]
    read = encoder.read([pair for own in pairs for pair in own])
    entails = {
        pair: float(logits.softmax(0)[encoder.config.label2id["entailment"]]) for pair, logits, _ in read
    }
    return max((1 - max(map(entails.get, own)) for own in pairs), default=0)


def one_for_each_source(examples: Sequence[Example], count: int) -> list[Example]:
    shuffled = random.Random(0).sample(list(examples), len(examples))
    return list({example.passages: example for example in shuffled}.values())[:count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=30, help="of each of the three tasks")
    parser.add_argument("--split", choices=["train", "test"], default="test")
    parser.add_argument("--also", action="append", default=[], help="a further precision for NLI")
    options = parser.parse_args()
    examples = [
        example
        for task in grounded_sets.RAGTRUTH_TASKS
        for example in one_for_each_source(
            grounded_sets.ragtruth(options.data, options.split, task), options.rows
        )
    ]
    detector = Detector()
    precision = detector.scorer(Basis.CONTEXT).model.precision
    encoder = partial(Encoder, NLI_MODEL, "AutoModelForSequenceClassification", None, None)
    ways = {
        f"`check`, {precision}": lambda example: detector.check(**example.row(Basis.CONTEXT)).risk or 0,
        **{
            f"NLI, whole context, {each}": partial(by_nli, encoder(each), whole_context)
            for each in dict.fromkeys(["fp32", precision, *options.also])
        },
        f"NLI, three closest sentences, {precision}": partial(
            by_nli, encoder(precision), lambda _, task: closest_premises(task, "")
        ),
    }
    measured = {name: [] for name in ways}
    warm_up = Example("The hall seats 400.", False, "", "", passages=("The hall seats 400 people.",))
    for example in [warm_up, *examples]:
        for name, way in ways.items():
            started = time.perf_counter()
            measured[name].append((way(example), time.perf_counter() - started))

    wrong, rows = np.array([example.wrong for example in examples]), range(len(examples))
    our_scores, our_seconds = np.array(next(iter(measured.values()))[1:]).T
    print(f"{len(examples)} answers, {wrong.sum()} wrong\n")
    print("| way | an answer | times `check`'s | AUROC | `check`'s lead |\n|---|---|---|---|---|")
    for name, results in measured.items():
        scores, seconds = np.array(results[1:]).T
        statistics = (
            lambda kept, seconds=seconds: seconds[kept].sum() / our_seconds[kept].sum() / 100,
            lambda kept, scores=scores: roc_auc_score(wrong[kept], scores[kept]),
            lambda kept, scores=scores: (
                roc_auc_score(wrong[kept], our_scores[kept]) - roc_auc_score(wrong[kept], scores[kept])
            ),
        )
        cells = " | ".join(with_interval(statistic, rows) for statistic in statistics)
        print(f"| {name} | {seconds.mean():.2f} s | {cells} |")


if __name__ == "__main__":
    main()
