"""Fit a probe's network to labelled answers, by folds, so that every answer also gets a held-out score."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.optim.lr_scheduler import OneCycleLR
from tqdm import tqdm

from halluguard.detect.features import Features, Projection, Scaling, extract, read_tasks
from halluguard.detect.method import Head
from halluguard.detect.network import Batch, ProbeNetwork, owners, soft_maximum
from halluguard.detect.plan import Planner, Task
from halluguard.detect.reader import Reader
from halluguard.detect.training.examples import Example, position
from halluguard.errors import ModelError
from halluguard.results import Basis

FOLDS = 5
_FEWEST_ANSWERS_SEEN = 4000
_MOST_EPOCHS = 40
_ANSWERS_A_PREDICTION = 256
_PROJECTION_CLAIMS = 600


@dataclass(frozen=True)
class Prepared:
    example: Example
    claims: list[Features]
    wrong_claims: list[bool] | None
    """None where only the whole answer is known to be wrong."""
    weights: tuple[float, float] = (1.0, 1.0)
    """What a right and a wrong label count for."""

    @classmethod
    def of(cls, example: Example, tasks: Sequence[Task], features: Mapping[Task, Features]) -> "Prepared":
        wrong_claims = example.wrong_claims([task.claim for task in tasks])
        return cls(example, [features[task] for task in tasks], wrong_claims)

    @property
    def labels(self) -> list[bool]:
        return self.wrong_claims or [self.example.wrong]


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


def plan_examples(examples: Sequence[Example], basis: Basis) -> list[tuple[Example, list[Task]]]:
    """Plan each example as the detector would, and leave out those that it would not read whole."""
    planner = Planner()
    planned = [(example, planner.plan(example.row(basis)).tasks) for example in examples]
    return [
        (example, tasks) for example, tasks in planned if tasks and not any(task.obstacle for task in tasks)
    ]


def finite(numbers: Tensor) -> Tensor:
    if not numbers.isfinite().all():
        raise ModelError("The model overflowed: use precision bf16 or fp32.")
    return numbers


def fit_projection(
    projection: Projection | Scaling, reader: Reader, sets: Sequence[Sequence[tuple[Example, list[Task]]]]
) -> None:
    """Fit on the start of every set: on cues, last tokens and other tokens, as far as the head reads them."""
    draw = random.Random(0)
    states: list[Tensor] = []
    for planned in sets:
        tasks = [task for _, tasks in planned for task in tasks]
        first = len(states)
        for step in read_tasks(reader, tasks):
            for _, reading in step:
                states += [
                    reading.cue.clone(),
                    reading.states[-1].clone(),
                    draw.choice(reading.states).clone(),
                ]
            if len(states) - first >= 3 * _PROJECTION_CLAIMS:
                break
    sample = torch.stack(states[::3] if isinstance(projection, Scaling) else states).to(projection.mean)
    projection.fit(finite(sample))
    projection.half().float()  # Train on what will be saved.


def prepare(
    projection: Projection | Scaling, reader: Reader, planned: Sequence[tuple[Example, list[Task]]]
) -> list[Prepared]:
    tasks = [task for _, tasks in planned for task in tasks]
    features: dict[Task, Features] = {}
    with tqdm(
        total=len(tasks), desc=f"Reading {planned[0][0].dataset}", unit="claim", disable=None
    ) as progress:
        for step in read_tasks(reader, tasks):
            for (task, _), found in zip(step, extract(projection, step), strict=True):
                features[task] = found._replace(tokens=found.tokens.half())
            progress.update(len(step))
    return [Prepared.of(example, tasks, features) for example, tasks in planned]


def weighted(answers: Sequence[Prepared], weight: float, balanced: bool) -> list[Prepared]:
    """Unbalanced, a set's style stands in for its share of errors, and thresholds do not carry to others."""
    wrong = fmean(label for answer in answers for label in answer.labels) if balanced else 0.5
    weights = (weight / (2 - 2 * wrong), weight / (2 * wrong))
    return [replace(answer, weights=weights) for answer in answers]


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
