"""Turn a claim's hidden states and wording into the numbers that a probe takes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from halluguard.detect import alignment, overlap
from halluguard.detect.plan import Task
from halluguard.detect.reader import Reader, Reading, Request
from halluguard.results import Evidence

TOKEN_MEASURES = alignment.TOKEN_MEASURES + overlap.WORD_MEASURES + 1
CLAIM_MEASURES = alignment.CLAIM_MEASURES + overlap.CLAIM_MEASURES


class Features(NamedTuple):
    summary: Tensor
    """`[3 * rank]`: the state at the cue, at the claim's last token, and the mean over its tokens."""
    measures: Tensor
    """`[CLAIM_MEASURES]`. Like `tokens`, empty where there is no evidence."""
    tokens: Tensor
    """`[tokens, 2 * rank + TOKEN_MEASURES]`: its state, that of its match in the evidence, and its word."""
    evidence: Evidence | None = None


class Projection(nn.Module):
    """The leading principal components of standardised states."""

    mean: Tensor
    components: Tensor

    def __init__(self, size: int, rank: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("components", torch.zeros(size, rank))

    def fit(self, states: Tensor) -> None:
        states = states.flatten(1).float()
        self.mean, spread = states.mean(0), states.std(0).clamp_min(1e-6)
        _, strengths, directions = torch.pca_lowrank(
            (states - self.mean) / spread, self.components.shape[1], niter=3
        )
        # Few or repeated rows leave directions with nothing in them, which must not be blown up.
        strengths = strengths.clamp_min(1e-3 * strengths.mean())
        # Half-way to whitening: weak directions count for more, but not as much as strong ones.
        scales = (strengths * strengths.mean() / len(states)).sqrt()
        self.components = (directions / scales / spread[:, None]).contiguous()

    def forward(self, states: Tensor) -> Tensor:
        return (states.flatten(1).to(self.mean) - self.mean) @ self.components


class Scaling(nn.Module):
    """Standardised states, whole. In place of a projection, it makes a claim's summary its cue alone."""

    mean: Tensor
    spread: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def fit(self, states: Tensor) -> None:
        states = states.flatten(1).float()
        self.mean, self.spread = states.mean(0), states.std(0).clamp_min(1e-4)

    def forward(self, states: Tensor) -> Tensor:
        return (states.flatten(1).to(self.mean) - self.mean) / self.spread


def request_for(task: Task) -> Request:
    return Request(task.claim, task.question, task.excerpt.text if task.excerpt else "")


def read_tasks(reader: Reader, tasks: Sequence[Task]) -> Iterator[list[tuple[Task, Reading]]]:
    """Yield each task with its reading, a step at a time. Equal requests are read once."""
    asking: dict[Request, list[Task]] = {}
    for task in tasks:
        asking.setdefault(request_for(task), []).append(task)
    for step in reader.read(list(asking)):
        yield [(task, reading) for request, reading in step.items() for task in asking[request]]


def summarised(summary: Tensor, evidence: Evidence | None = None) -> Features:
    return Features(summary, summary.new_empty(0), summary.new_empty(0, 0), evidence)


def extract(projection: Projection | Scaling, step: Sequence[tuple[Task, Reading]]) -> list[Features]:
    """Everything stays on the projection's device, and nothing waits for it."""
    cues = projection(torch.stack([reading.cue for _, reading in step]))
    if isinstance(projection, Scaling):
        return [summarised(cue, _closest(task)) for (task, _), cue in zip(step, cues, strict=True)]
    sources = {id(reading.source): reading.source for task, reading in step if task.window}
    projected = {key: projection(states) for key, states in sources.items()}
    own = projection(torch.cat([reading.states for _, reading in step])).split(
        [len(r.states) for _, r in step]
    )
    features = []
    for (task, reading), states, cue in zip(step, own, cues, strict=True):
        summary = torch.cat([cue, states[-1], states.mean(0)])
        if task.index is None or task.window is None:
            features.append(summarised(summary))
            continue
        aligned = alignment.align(states, projected[id(reading.source)])
        wording = overlap.measure(task.claim, task.index, task.window)
        by_word = _by_token(wording, reading.offsets).to(states, non_blocking=True)
        tokens = torch.cat([states, aligned.matches, aligned.by_token, by_word], dim=1)
        measures = torch.cat([aligned.whole, torch.tensor(wording.whole).to(states, non_blocking=True)])
        features.append(Features(summary, measures, tokens, _closest(task)))
    return features


def _closest(task: Task) -> Evidence | None:
    if task.index is None or task.window is None:
        return None
    closest = task.index.by_bearing(task.window, task.claim, set())[0]
    return Evidence(closest.passage, closest.text)


def _by_token(wording: overlap.Overlap, offsets: Sequence[tuple[int, int]]) -> Tensor:
    """Give each token the measures of its word, and one more that is 1 where the word ends."""
    rows = [[0.0] * (overlap.WORD_MEASURES + 1)] * len(offsets)
    place, words = 0, wording.words
    for index, (start, end) in enumerate(offsets):
        while place < len(words) and words[place].end <= start:
            place += 1
        if place < len(words) and words[place].start < end:
            rows[index] = [*wording.by_word[place], end >= words[place].end]
    return torch.tensor(rows, dtype=torch.float32)
