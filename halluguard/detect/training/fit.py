"""Fit a probe's network to labelled answers, by folds, so that every answer also gets a held-out score."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import tqdm

from halluguard.detect.features import Features, Projection, extract, read_tasks
from halluguard.detect.network import Batch, ProbeNetwork
from halluguard.detect.plan import Planner, Task
from halluguard.detect.reader import Reader
from halluguard.detect.training.examples import Example, position
from halluguard.results import Basis

_ANSWERS_A_BATCH = 32
_PROJECTION_CLAIMS = 600


@dataclass(frozen=True)
class Prepared:
    example: Example
    claims: list[Features]
    wrong_claims: list[bool] | None
    """None where only the whole answer is known to be wrong."""
    weights: tuple[float, float] = (1.0, 1.0)
    """What a right and a wrong label count for."""

    @property
    def labels(self) -> list[bool]:
        return self.wrong_claims or [self.example.wrong]


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    weight_decay: float


def plan_examples(examples: Sequence[Example], basis: Basis) -> list[tuple[Example, list[Task]]]:
    """Plan each example as the detector would, and leave out those that it would not read whole."""
    planner = Planner()
    planned = [(example, planner.plan(example.row(basis)).tasks) for example in examples]
    return [
        (example, tasks) for example, tasks in planned if tasks and not any(task.obstacle for task in tasks)
    ]


def fit_projection(
    projection: Projection, reader: Reader, sets: Sequence[Sequence[tuple[Example, list[Task]]]]
) -> None:
    """Fit on cues, last tokens and other tokens in equal parts, from the start of every set."""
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
    projection.fit(torch.stack(states))
    projection.half().float()  # Train on what will be saved.


def prepare(
    projection: Projection, reader: Reader, planned: Sequence[tuple[Example, list[Task]]]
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
    return [
        Prepared(
            example, [features[task] for task in tasks], example.wrong_claims([task.claim for task in tasks])
        )
        for example, tasks in planned
    ]


def weighted(answers: Sequence[Prepared], weight: float, balanced: bool) -> list[Prepared]:
    """Unbalanced, a set's style stands in for its share of errors, and thresholds do not carry to others."""
    wrong = fmean(label for answer in answers for label in answer.labels) if balanced else 0.5
    weights = (weight / (2 - 2 * wrong), weight / (2 * wrong))
    return [replace(answer, weights=weights) for answer in answers]


def fit_members(network: ProbeNetwork, answers: Sequence[Prepared], schedule: Schedule) -> list[list[float]]:
    """Train each member without one fold. Return each answer's scores from the member that never saw it."""
    folds = [int(position(f"fold {answer.example.group}") * len(network.members)) for answer in answers]
    held_out: dict[int, list[float]] = {}
    for fold, member in enumerate(tqdm(network.members, desc="Training", unit="member", disable=None)):
        train(member, [answer for answer, its in zip(answers, folds, strict=True) if its != fold], schedule)
        indices = [index for index, its in enumerate(folds) if its == fold]
        held_out |= zip(indices, predict(member, [answers[index] for index in indices]), strict=True)
    return [held_out[index] for index in range(len(answers))]


def train(member: nn.Module, answers: Sequence[Prepared], schedule: Schedule) -> None:
    batches = [
        [answers[index] for index in indices]
        for _ in range(schedule.epochs)
        for indices in map(Tensor.tolist, torch.randperm(len(answers)).split(_ANSWERS_A_BATCH))
    ]
    optimizer = torch.optim.AdamW(member.parameters(), weight_decay=schedule.weight_decay, fused=True)
    pace = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, schedule.learning_rate, len(batches), pct_start=0.15
    )
    member.train()
    for batch in batches:
        optimizer.zero_grad()
        _loss(_scores(member, batch), batch).backward()
        optimizer.step()
        pace.step()
    member.eval().half().float()


def predict(network: nn.Module, answers: Sequence[Prepared]) -> list[list[float]]:
    with torch.no_grad():
        batches = (
            answers[start : start + _ANSWERS_A_BATCH] for start in range(0, len(answers), _ANSWERS_A_BATCH)
        )
        return [scores.tolist() for batch in batches for scores in _scores(network, batch)]


def _scores(network: nn.Module, answers: Sequence[Prepared]) -> Sequence[Tensor]:
    scores: Tensor = network(Batch.of([claim for answer in answers for claim in answer.claims]))
    return torch.split(scores, [len(answer.claims) for answer in answers])


def _loss(scores: Sequence[Tensor], answers: Sequence[Prepared]) -> Tensor:
    judged, labels, weights = [], [], []
    for found, answer in zip(scores, answers, strict=True):
        # Where it is not known which claim is wrong, it is enough that one scores high.
        judged.append(found if answer.wrong_claims else found.logsumexp(0, keepdim=True))
        labels += answer.labels
        weights += [answer.weights[label] for label in answer.labels]
    total = binary_cross_entropy_with_logits(
        torch.cat(judged), torch.tensor(labels, dtype=torch.float32), torch.tensor(weights), reduction="sum"
    )
    return total / _ANSWERS_A_BATCH
