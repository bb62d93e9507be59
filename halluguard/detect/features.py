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
        # Half-way to whitening: weak directions count for more, but not as much as strong ones.
        scales = (strengths * strengths.mean() / len(states)).sqrt()
        self.components = (directions / scales / spread[:, None]).contiguous()

    def forward(self, states: Tensor) -> Tensor:
        return (states.flatten(1).to(self.mean) - self.mean) @ self.components


def request_for(task: Task) -> Request:
    return Request(task.claim, task.question, task.window.text if task.window else "")


def read_tasks(reader: Reader, tasks: Sequence[Task]) -> Iterator[list[tuple[Task, Reading]]]:
    """Yield each task with its reading, a step at a time. Equal requests are read once."""
    asking: dict[Request, list[Task]] = {}
    for task in tasks:
        asking.setdefault(request_for(task), []).append(task)
    for step in reader.read(list(asking)):
        yield [(task, reading) for request, reading in step.items() for task in asking[request]]


def extract(projection: Projection, step: Sequence[tuple[Task, Reading]]) -> list[Features]:
    sources = {id(reading.source): reading.source for task, reading in step if task.window}
    projected = {key: projection(states) for key, states in sources.items()}
    own = projection(torch.cat([reading.states for _, reading in step])).split(
        [len(r.states) for _, r in step]
    )
    cues = projection(torch.stack([reading.cue for _, reading in step]))
    features = []
    for (task, reading), states, cue in zip(step, own, cues, strict=True):
        summary = torch.cat([cue, states[-1], states.mean(0)]).cpu()
        if task.index is None or task.window is None:
            features.append(Features(summary, torch.zeros(0), torch.zeros(0, 0)))
            continue
        aligned = alignment.align(states, projected[id(reading.source)])
        wording = overlap.measure(task.claim, task.index, task.window)
        tokens = torch.cat([states, aligned.matches, aligned.by_token], dim=1).cpu()
        tokens = torch.cat([tokens, _by_token(wording, reading.offsets)], dim=1)
        evidence = Evidence(wording.closest.passage, wording.closest.text)
        measures = torch.cat([aligned.whole.cpu(), torch.tensor(wording.whole)])
        features.append(Features(summary, measures, tokens, evidence))
    return features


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
