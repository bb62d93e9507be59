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
from halluguard.detect.two_pass import TwoPass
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

    def log_probs(self, prefix: Tokens, trees: Sequence[Tree]) -> list[list[Tensor]]: ...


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
    """`[layers, hidden]`, where the label would be predicted: the correct one, in two passes."""
    source: Tensor
    """The states of the evidence, which the claims behind it share."""


class _Part(NamedTuple):
    tree: Tree
    requests: list[Request]
    branches: list[layout.Branch]
    source: slice
    """Where the evidence stands in the trunk."""


# States stay in memory until their claims are scored, and a deadline is looked at between steps.
_TOKENS_A_STEP = 1536
_TOKENS_A_CUDA_STEP = 16384


def label_margins(model: StateSource, shots: Sequence[Demonstration], asked: Sequence[Tokens]) -> list[float]:
    """Return the length-normalised log-likelihood of "True" less that of "False", behind the shots."""
    encode = model.tokenizer.encode
    labels = [encode(" True"), encode(" False")]
    prefix = model.tokenizer.start + encode(layout.prefix(shots))
    scores = model.log_probs(prefix, [Tree(tokens, labels) for tokens in asked])
    return [float(true.mean() - false.mean()) for true, false in scores]


class Reader:
    """With `two_pass`, the demonstrations are the pool that each claim's own are drawn from."""

    def __init__(
        self,
        model: StateSource,
        demonstrations: Sequence[Demonstration],
        layers: Sequence[int],
        two_pass: TwoPass | None = None,
    ) -> None:
        self._model, self._layers = model, layers
        self._demonstrations, self._two_pass = demonstrations, two_pass
        fixed = layout.instruction(demonstrations) if two_pass else layout.prefix(demonstrations)
        self._prefix = model.tokenizer.start + model.tokenizer.encode(fixed)
        self._tokens_a_step = _TOKENS_A_CUDA_STEP if model.device.type == "cuda" else _TOKENS_A_STEP

    def read(self, requests: Sequence[Request]) -> Iterator[dict[Request, Reading]]:
        """Yield the readings a step at a time."""
        behind: dict[tuple[str, str], list[Request]] = defaultdict(list)
        for request in requests:
            behind[request.question, request.evidence].append(request)
        step: list[_Part] = []
        tokens = 0
        for group in behind.values():
            for part in self._parts(group):
                step.append(part)
                tokens += part.tree.size
                if tokens >= self._tokens_a_step:
                    yield self._read_step(step)
                    step, tokens = [], 0
        if step:
            yield self._read_step(step)

    def _parts(self, group: list[Request]) -> Iterator[_Part]:
        tokenizer = self._model.tokenizer
        trunk = tokenizer.encode(layout.opening(group[0].question, group[0].evidence))
        source = slice(0, len(tokenizer.encode(layout.source(group[0].evidence))))
        # A short trunk is cheap to read again, which keeps the steps of a long answer small.
        size = 1 if self._two_pass else max(32, len(trunk))
        for start in range(0, len(group), size):
            requests = group[start : start + size]
            branches = [layout.branch(tokenizer, request.claim) for request in requests]
            yield _Part(Tree(trunk, [branch.ids for branch in branches]), requests, branches, source)

    def _with_feedback(self, step: list[_Part], two_pass: TwoPass) -> Iterator[_Part]:
        """Put a draw of triplets before each claim, and the model's own prediction after it."""
        encode = self._model.tokenizer.encode
        asked = [[*part.tree.trunk, *part.branches[0].ids] for part in step]
        for part, margin in zip(step, label_margins(self._model, two_pass.shots, asked), strict=True):
            drawn = encode(
                layout.worked(two_pass.draw(self._demonstrations, part.requests[0].claim.statement))
            )
            branch = [*part.branches[0].ids, *encode(layout.feedback(margin > 0))]
            yield part._replace(
                tree=Tree([*drawn, *part.tree.trunk], [branch]),
                source=slice(len(drawn), len(drawn) + part.source.stop),
            )

    def _read_step(self, step: list[_Part]) -> dict[Request, Reading]:
        if self._two_pass:
            step = list(self._with_feedback(step, self._two_pass))
        readings = {}
        read = self._model.read(self._prefix, [part.tree for part in step], self._layers)
        for part, states in zip(step, read, strict=True):
            source = states.trunk[part.source]
            for request, branch, own in zip(part.requests, part.branches, states.branches, strict=True):
                readings[request] = Reading(own[branch.own], branch.offsets, own[-1], source)
        return readings
