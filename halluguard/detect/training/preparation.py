"""Turn labelled answers into the features that a probe's network is trained on."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import torch
from torch import Tensor
from tqdm import tqdm

from halluguard.detect.features import Features, Projection, Scaling, extract, read_tasks
from halluguard.detect.plan import Planner, Task
from halluguard.detect.reader import Reader
from halluguard.detect.training.examples import Example
from halluguard.errors import ModelError
from halluguard.results import Basis

_PROJECTION_CLAIMS = 600

Planned = Sequence[tuple[Example, list[Task]]]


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


def fit_projection(projection: Projection | Scaling, reader: Reader, sets: Sequence[Planned]) -> None:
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


def prepare(projection: Projection | Scaling, reader: Reader, planned: Planned) -> list[Prepared]:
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
