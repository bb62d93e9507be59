"""Read claims through a model: each piece of evidence once, and every claim behind it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from halluguard.detect import layout
from halluguard.detect.claims import Span
from halluguard.detect.layout import Demonstration
from halluguard.lm.names import Precision
from halluguard.lm.packing import Tokens, Tree, TreeStates
from halluguard.lm.tokens import Tokenizer


class StateSource(Protocol):
    """A `LocalModel`, or something that stands in front of one."""

    tokenizer: Tokenizer
    config: Any
    device: torch.device
    precision: Precision

    def read(self, prefix: Tokens, trees: Sequence[Tree], layers: Sequence[int]) -> list[TreeStates]: ...


class Request(NamedTuple):
    claim: Span
    question: str = ""
    evidence: str = ""


@dataclass(frozen=True)
class Reading:
    """What the model made of one claim. States are `[tokens, layers, hidden]`."""

    states: Tensor
    offsets: list[tuple[int, int]]
    """Where each token stands in the claim's statement."""
    cue: Tensor
    """`[layers, hidden]`, where the label would be predicted."""
    source: Tensor
    """The states of the evidence, which the claims behind it share."""


# States stay in memory until their claims are scored, and a deadline is looked at between steps.
_TOKENS_A_STEP = 1536


class Reader:
    def __init__(
        self, model: StateSource, demonstrations: Sequence[Demonstration], layers: Sequence[int]
    ) -> None:
        self._model, self._layers = model, layers
        self._prefix = model.tokenizer.start + model.tokenizer.encode(layout.prefix(demonstrations))

    def read(self, requests: Sequence[Request]) -> Iterator[dict[Request, Reading]]:
        """Yield the readings a step at a time."""
        behind: dict[tuple[str, str], list[Request]] = defaultdict(list)
        for request in requests:
            behind[request.question, request.evidence].append(request)
        step: list[tuple[Tree, list[Request], list[layout.Branch]]] = []
        tokens = 0
        for group in behind.values():
            for part in self._parts(group):
                step.append(part)
                tokens += part[0].size
                if tokens >= _TOKENS_A_STEP:
                    yield self._read_step(step)
                    step, tokens = [], 0
        if step:
            yield self._read_step(step)

    def _parts(self, group: list[Request]) -> Iterator[tuple[Tree, list[Request], list[layout.Branch]]]:
        tokenizer = self._model.tokenizer
        trunk = tokenizer.encode(layout.opening(group[0].question, group[0].evidence))
        # A short trunk is cheap to read again, which keeps the steps of a long answer small.
        size = max(32, len(trunk))
        for start in range(0, len(group), size):
            requests = group[start : start + size]
            branches = [layout.branch(tokenizer, request.claim) for request in requests]
            yield Tree(trunk, [branch.ids for branch in branches]), requests, branches

    def _read_step(
        self, step: list[tuple[Tree, list[Request], list[layout.Branch]]]
    ) -> dict[Request, Reading]:
        readings = {}
        read = self._model.read(self._prefix, [tree for tree, _, _ in step], self._layers)
        for (_, requests, branches), states in zip(step, read, strict=True):
            evidence = requests[0].evidence
            length = len(self._model.tokenizer.encode(layout.source(evidence)))
            source = states.trunk[:length]
            for request, branch, own in zip(requests, branches, states.branches, strict=True):
                readings[request] = Reading(own[branch.own], branch.offsets, own[-1], source)
        return readings
