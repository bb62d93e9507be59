"""Train a probe's network by folds, so that every answer also gets a held-out score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.optim.lr_scheduler import OneCycleLR
from tqdm import tqdm

from halluguard.detect.method import Head
from halluguard.detect.network import Batch, ProbeNetwork, owners, soft_maximum
from halluguard.detect.training.examples import Example, position
from halluguard.detect.training.preparation import Prepared, finite

FOLDS = 5
_FEWEST_ANSWERS_SEEN = 4000
_MOST_EPOCHS = 40
_ANSWERS_A_PREDICTION = 256


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    weight_decay: float
    batch: int | None = 32
    """Answers a step. With None, L-BFGS takes them all, `epochs` times at most."""
    anneals: bool = True


# The paper names no batch size.
SCHEDULES = {
    Head.MLP: Schedule(30, 1e-3, 0, batch=128, anneals=False),
    Head.LINEAR: Schedule(60, 1, 5e-4, batch=None),
}


def schedule_for(head: Head, pooled: Schedule, answers: int) -> Schedule:
    if head != Head.POOLED:
        return SCHEDULES[head]
    # A recipe's few epochs would be only a handful of steps on a small file.
    needed = min(math.ceil(_FEWEST_ANSWERS_SEEN / answers), _MOST_EPOCHS)
    return replace(pooled, epochs=max(pooled.epochs, needed))


class Targets(NamedTuple):
    """A batch's labels. Where it is not known which claim is wrong, it is enough that one scores high."""

    owner: Tensor
    """The label that each claim counts towards."""
    labels: Tensor
    weights: Tensor

    @classmethod
    def of(cls, answers: Sequence[Prepared], device: torch.device) -> "Targets":
        sizes = [len(answer.claims) // len(answer.labels) for answer in answers for _ in answer.labels]
        rows = [(label, answer.weights[label]) for answer in answers for label in answer.labels]
        return cls(
            owners(sizes, device),
            *torch.tensor(rows, dtype=torch.float32).to(device, non_blocking=True).unbind(1),
        )

    def loss(self, scores: Tensor) -> Tensor:
        judged = soft_maximum(scores, self.owner, len(self.labels))
        return binary_cross_entropy_with_logits(judged, self.labels, self.weights, reduction="sum")


def fold_of(example: Example) -> int:
    return int(position(f"fold {example.group}") * FOLDS)


def fit_members(network: ProbeNetwork, answers: Sequence[Prepared], schedule: Schedule) -> list[list[float]]:
    """Train each member without one fold. Return each answer's scores from the member that never saw it."""
    folds = [fold_of(answer.example) for answer in answers]
    held_out: dict[int, list[float]] = {}
    for fold, member in enumerate(
        tqdm(network.members, desc="Training", unit="member", leave=False, disable=None)
    ):
        train(member, [answer for answer, its in zip(answers, folds, strict=True) if its != fold], schedule)
        indices = [index for index, its in enumerate(folds) if its == fold]
        held_out |= zip(indices, predict(member, [answers[index] for index in indices]), strict=True)
    return [held_out[index] for index in range(len(answers))]


def train(member: nn.Module, answers: Sequence[Prepared], schedule: Schedule) -> None:
    """On the device that holds the answers' features."""
    member.train()
    if schedule.batch is None:
        _solve(member, answers, schedule)
    else:
        _descend(member, answers, schedule, schedule.batch)
    member.eval().half().float()


def _descend(member: nn.Module, answers: Sequence[Prepared], schedule: Schedule, size: int) -> None:
    batches = [
        [answers[index] for index in indices]
        for _ in range(schedule.epochs)
        for indices in map(Tensor.tolist, torch.randperm(len(answers)).split(size))
    ]
    rate = schedule.learning_rate
    optimizer = torch.optim.AdamW(member.parameters(), rate, weight_decay=schedule.weight_decay, fused=True)
    pace = OneCycleLR(optimizer, rate, len(batches), pct_start=0.15) if schedule.anneals else None
    for chosen in batches:
        batch = _batch(chosen)
        optimizer.zero_grad()
        (Targets.of(chosen, batch.summaries.device).loss(member(batch)) / size).backward()
        optimizer.step()
        if pace:
            pace.step()


def _solve(member: nn.Module, answers: Sequence[Prepared], schedule: Schedule) -> None:
    batch = _batch(answers)
    targets = Targets.of(answers, batch.summaries.device)
    # The penalty grows with the states' total variance. A strong one carries best to new topics.
    strength = schedule.weight_decay * batch.summaries.shape[1]
    optimizer = torch.optim.LBFGS(
        member.parameters(),
        schedule.learning_rate,
        schedule.epochs,
        tolerance_change=1e-6,
        history_size=10,
        line_search_fn="strong_wolfe",
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        penalty = sum(weight.square().sum() for weight in member.parameters() if weight.dim() > 1)
        total = targets.loss(member(batch)) / targets.weights.sum() + strength / 2 * penalty
        total.backward()
        return total

    optimizer.step(loss)


@torch.no_grad()
def predict(network: nn.Module, answers: Sequence[Prepared]) -> list[list[float]]:
    starts = range(0, len(answers), _ANSWERS_A_PREDICTION)
    batches = [network(_batch(answers[start : start + _ANSWERS_A_PREDICTION])) for start in starts]
    scores = iter(finite(torch.cat(batches)).tolist() if batches else [])
    return [[next(scores) for _ in answer.claims] for answer in answers]


def _batch(answers: Sequence[Prepared]) -> Batch:
    return Batch.of([claim for answer in answers for claim in answer.claims])
