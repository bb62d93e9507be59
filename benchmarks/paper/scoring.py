"""Train under a protocol, and print the figures with their intervals."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from scipy.stats import rankdata
from torch import Tensor

from benchmarks.intervals import with_interval
from benchmarks.paper.sets import Protocol
from halluguard.detect.baselines.classifiers import probe
from halluguard.detect.method import Head

SEEDS = 3
Classifier = Callable[[Tensor, Tensor, Tensor], Tensor]


def held_out(protocol: Protocol, states: Tensor, classifier: Classifier, seeds: int = 1) -> np.ndarray:
    """Return `[seeds, items]`. Rows that only ever train keep 0."""
    wrong, scores = torch.from_numpy(protocol.wrong), torch.zeros(seeds, len(protocol.items))
    for seed in range(seeds):
        for training in map(torch.from_numpy, protocol.splits()):
            torch.manual_seed(seed)
            scores[seed, ~training] = classifier(states[training], wrong[training], states[~training]).float()
    return scores.numpy()


def probed(protocol: Protocol, head: Head, *poolings: Tensor, seeds: int = SEEDS) -> np.ndarray:
    states = torch.stack([pooled.flatten(1).float() for pooled in poolings], dim=1)
    # The linear head has one optimum, wherever it starts.
    return held_out(protocol, states, partial(probe, head), 1 if head == Head.LINEAR else seeds)


def accuracy(scores: np.ndarray, wrong: np.ndarray) -> float:
    return float(((scores > 0) == wrong).mean()) if len(wrong) else np.nan


def auroc(scores: np.ndarray, wrong: np.ndarray) -> float:
    """The mean over seeds, from ranks, since scikit-learn takes minutes for all the resamples."""
    positives, negatives = wrong.sum(), (~wrong).sum()
    if not (positives and negatives):
        return np.nan
    return float((rankdata(scores, axis=1)[:, wrong].mean() - (positives + 1) / 2) / negatives)


def line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


class Table:
    def __init__(self, title: str, protocol: Protocol) -> None:
        self._tested = np.isin(protocol.parts, protocol.tested)
        self._wrong, self._parts = protocol.wrong[self._tested], protocol.parts[self._tested]
        self._groups = [
            item.question or item.statement
            for item, kept in zip(protocol.items, self._tested, strict=True)
            if kept
        ]
        self._names = protocol.tested
        counts = f"{len(self._wrong):,} tested of {len(protocol.items):,}, {self._wrong.mean():.1%} wrong"
        print(f"\n{title}: {counts}\n")
        line(
            "method",
            "accuracy",
            "AUROC",
            *(f"{name} ({np.sum(self._parts == name)})" for name in self._names),
        )
        line(*["---"] * (3 + len(self._names)))

    def add(self, name: str, scores: np.ndarray | Tensor) -> None:
        scores = np.atleast_2d(scores.numpy() if isinstance(scores, Tensor) else scores)[:, self._tested]

        def by_part(metric: Callable[[np.ndarray, np.ndarray], float], kept: np.ndarray) -> list[float]:
            parts = (kept[self._parts[kept] == name] for name in self._names)
            return [metric(scores[:, rows], self._wrong[rows]) for rows in parts]

        means = [
            with_interval(lambda kept, metric=metric: np.mean(by_part(metric, kept)), self._groups)
            for metric in (accuracy, auroc)
        ]
        rows = np.arange(len(self._wrong))
        each = zip(by_part(accuracy, rows), by_part(auroc, rows), strict=True)
        line(name, *means, *(f"{100 * right:.1f} / {100 * ranked:.1f}" for right, ranked in each))
