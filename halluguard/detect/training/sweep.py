"""Choose the layers to read, by how well a linear probe does on each with questions held out."""

from collections.abc import Sequence
from itertools import zip_longest

import torch
from sklearn.metrics import roc_auc_score

from halluguard.detect.features import read_tasks, summarised
from halluguard.detect.method import Head
from halluguard.detect.network import ProbeNetwork, probe_device
from halluguard.detect.reader import Reader, StateSource
from halluguard.detect.training.demonstrations import Prompt
from halluguard.detect.training.examples import position
from halluguard.detect.training.optimisation import FOLDS, SCHEDULES, fit_members, fold_of
from halluguard.detect.training.preparation import Planned, Prepared, finite

_MOST_CANDIDATES = 10
_CLAIMS_A_LABEL = 500


def candidates(depth: int) -> list[int]:
    """The first third of a model knows little of what is true."""
    layers = range(depth, depth // 3, -1)
    return sorted(layers[:: -(-len(layers) // _MOST_CANDIDATES)])


def sweep(model: StateSource, prompt: Prompt, sets: Sequence[Planned], head: Head) -> dict[int, float]:
    """Return each candidate's AUROC on a sample of the sets, from the states that `head` would read."""
    layers, sample = candidates(model.config.num_hidden_layers), _sample(sets)
    reader = Reader(model, prompt.demonstrations, layers, prompt.two_pass)
    pooled = {
        task: torch.cat([found.cue, found.states[-1], found.states.mean(0)], dim=1)
        if head == Head.POOLED
        else found.cue.clone()
        for step in read_tasks(reader, [task for _, tasks in sample for task in tasks])
        for task, found in step
    }
    wrong, aurocs = [example.wrong for example, _ in sample], {}
    for layer, states in zip(layers, torch.stack(list(pooled.values())).unbind(1), strict=True):
        network = ProbeNetwork(
            size=states.shape[1], rank=0, members=FOLDS, with_evidence=False, head=Head.LINEAR
        )
        network.to(probe_device(model.device))
        network.projection.fit(finite(states).to(network.projection.mean))
        features = dict(zip(pooled, map(summarised, network.projection(states)), strict=True))
        answers = [Prepared.of(example, tasks, features) for example, tasks in sample]
        scores = fit_members(network, answers, SCHEDULES[Head.LINEAR])
        aurocs[layer] = float(roc_auc_score(wrong, list(map(max, scores))))
    return aurocs


def _sample(sets: Sequence[Planned]) -> Planned:
    """From each set and fold in turn, a question's or document's answers together."""
    strata = [
        sorted((row for row in rows if fold_of(row[0]) == fold), key=lambda row: position(row[0].group))
        for rows in sets
        for fold in range(FOLDS)
    ]
    sample, claims = [], {False: 0, True: 0}
    for example, tasks in (row for turn in zip_longest(*strata) for row in turn if row):
        if claims[example.wrong] < _CLAIMS_A_LABEL:
            sample.append((example, tasks))
            claims[example.wrong] += len(tasks)
    return sample
