"""Classifiers of pooled states. Each trains on some rows and scores others, above 0 if wrong."""

import torch
from torch import Tensor

from halluguard.detect.features import summarised
from halluguard.detect.method import Head
from halluguard.detect.network import ProbeNetwork
from halluguard.detect.training.examples import Example
from halluguard.detect.training.optimisation import predict, schedule_for, train
from halluguard.detect.training.preparation import Prepared
from halluguard.detect.training.recipes import RECIPES
from halluguard.results import Basis

_PROJECTION_ROWS = 600


def probe(head: Head, states: Tensor, wrong: Tensor, asked: Tensor) -> Tensor:
    """One member of a probe, trained as `fit` trains it. SAPLMA is the MLP on bare states.

    States are `[rows, poolings, size]`: cue, last token and mean for the pooled head, and otherwise one.
    """
    recipe, size = RECIPES[Basis.KNOWLEDGE], states.shape[-1]
    rank = min(recipe.rank, size, len(states))
    network = ProbeNetwork(size=size, rank=rank, members=1, with_evidence=False, head=head).to(states.device)
    network.projection.fit(states[torch.randperm(len(states))[:_PROJECTION_ROWS]].flatten(0, 1))

    def prepared(rows: Tensor, labels: list[bool]) -> list[Prepared]:
        summaries = network.projection(rows.flatten(0, 1)).view(len(rows), -1)
        return [
            Prepared(Example("", label, "", ""), [summarised(summary)], None)
            for summary, label in zip(summaries, labels, strict=True)
        ]

    schedule = schedule_for(head, recipe.schedule, len(states))
    train(network.members[0], prepared(states, wrong.tolist()), schedule)
    return torch.tensor(predict(network, prepared(asked, [False] * len(asked))))[:, 0]


def mass_mean(states: Tensor, wrong: Tensor, asked: Tensor) -> Tensor:
    """MM: the distance along the line between the two labels' means, from its middle."""
    right_mean, wrong_mean = _means(states, wrong)
    return ((asked.flatten(1).float() - (right_mean + wrong_mean) / 2) @ (wrong_mean - right_mean)).cpu()


def best_threshold(scores: Tensor, wrong: Tensor, asked: Tensor) -> Tensor:
    """For a method that gives one number: cut it where the training rows are most often right."""
    ordered, order = scores.flatten().sort()
    gains = torch.where(wrong[order], -1, 1).cumsum(0)
    return asked.flatten() - ordered[gains.argmax()]


def variance_ratio(states: Tensor, wrong: Tensor) -> float:
    """The share of the states' variance that lies along the line between the two labels' means."""
    right_mean, wrong_mean = _means(states, wrong)
    rows, direction = states.flatten(1).float(), wrong_mean - right_mean
    return float((rows @ direction / direction.norm()).var() / rows.var(0).sum())


def _means(states: Tensor, wrong: Tensor) -> tuple[Tensor, Tensor]:
    rows = states.flatten(1).float()
    return rows[~wrong].mean(0), rows[wrong].mean(0)
