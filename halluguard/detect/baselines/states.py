"""Each method's view of a statement: states `[statements, layers, hidden]`, or a score with no probe."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from halluguard.detect import layout
from halluguard.detect.claims import Span
from halluguard.detect.layout import Demonstration
from halluguard.detect.reader import Reader, Reading, Request, StateSource, label_margins
from halluguard.detect.training.demonstrations import Prompt
from halluguard.lm.packing import Tree

POOLINGS: Mapping[str, Callable[[Reading], Tensor]] = {
    "cue": lambda reading: reading.cue.clone(),
    "last": lambda reading: reading.states[-1].clone(),
    "mean": lambda reading: reading.states.float().mean(0),
    "max": lambda reading: reading.states.amax(0),
}
# The wording of Zhang et al. 2025.
_PRISM = ("Does the statement", " '{}' accurately reflect the truth?")
_TREES_AT_ONCE = 256


def request(item: Demonstration) -> Request:
    return Request(Span(0, len(item.statement), item.statement), item.question, item.evidence)


def prompted(
    model: StateSource,
    prompt: Prompt,
    items: Sequence[Demonstration],
    layers: Sequence[int],
    poolings: Sequence[str] = ("cue",),
) -> dict[str, Tensor]:
    """ReFL, through the detector's own reader. Sorted statements share their beginnings."""
    reader = Reader(model, prompt.demonstrations, layers, prompt.two_pass)
    requests = sorted(set(map(request, items)), key=lambda asked: (asked.question, asked.claim.statement))
    pooled = {
        asked: {name: POOLINGS[name](reading) for name in poolings}
        for step in reader.read(requests)
        for asked, reading in step.items()
    }
    rows = [pooled[request(item)] for item in items]
    return {name: torch.stack([row[name] for row in rows]) for name in poolings}


def without_feedback(prompt: Prompt) -> Prompt:
    """Standard in-context learning: the same statements with their labels, and no predictions."""
    return Prompt(tuple(replace(shown, predicted=None) for shown in prompt.demonstrations))


def bare(model: StateSource, items: Sequence[Demonstration], layers: Sequence[int]) -> Tensor:
    """SAPLMA and MM: the statement's last token, with no prompt."""
    return _last_states(model, "", [_plain(item) for item in items], layers)


def prism(model: StateSource, items: Sequence[Demonstration], layers: Sequence[int]) -> Tensor:
    """PRISM: the end of a question about the statement."""
    return _last_states(model, _PRISM[0], [_PRISM[1].format(_plain(item)) for item in items], layers)


def surprise(model: StateSource, items: Sequence[Demonstration]) -> Tensor:
    """LN-PP: the mean negative log-probability of the statement's tokens."""
    trees = []
    for item in items:
        tokens = [*model.tokenizer.start, *model.tokenizer.encode(_plain(item))]
        given = len(model.tokenizer.start) + len(model.tokenizer.encode(_asking(item)))
        # With no start token, nothing predicts the first word.
        trees.append(Tree(tokens[: given or 1], [tokens[given or 1 :]]))
    return torch.stack(
        [-scores.mean() for batch in _batches(trees) for [scores] in model.log_probs([], batch)]
    )


def judge(model: StateSource, prompt: Prompt, items: Sequence[Demonstration]) -> Tensor:
    """LLM-as-judge: how far the model prefers "False" to "True" behind the corrective triplets."""
    asked = [model.tokenizer.encode(layout.asked(item)) for item in items]
    return -torch.tensor(label_margins(model, prompt.demonstrations, asked))


def _asking(item: Demonstration) -> str:
    return f"Q: {item.question}\nA:" if item.question else ""


def _plain(item: Demonstration) -> str:
    return f"{_asking(item)} {item.statement}".lstrip()


def _last_states(model: StateSource, opening: str, texts: Sequence[str], layers: Sequence[int]) -> Tensor:
    prefix, ordered = model.tokenizer.start + model.tokenizer.encode(opening), sorted(set(texts))
    trees = [Tree([], [model.tokenizer.encode(text)]) for text in ordered]
    last = (
        read.branches[0][-1].clone()
        for batch in _batches(trees)
        for read in model.read(prefix, batch, layers)
    )
    by_text = dict(zip(ordered, last, strict=True))
    return torch.stack([by_text[text] for text in texts])


def _batches(trees: Sequence[Tree]) -> Iterator[Sequence[Tree]]:
    return (trees[start : start + _TREES_AT_ONCE] for start in range(0, len(trees), _TREES_AT_ONCE))
