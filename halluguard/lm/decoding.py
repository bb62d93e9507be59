"""Decoding of several lines at once: one pass checks a draft, and only what differs is decoded."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import DynamicCache

from halluguard.lm.lora import Lora
from halluguard.lm.packing import Tokens, Tree, pack
from halluguard.lm.passes import OUTPUT, Passes

# All lines share one cache, so attention grows with their number.
_LINES_AT_ONCE = 12
_GUESSED_TOKENS = 8
_DRAWN_FROM = 50

Prefix = tuple[int, ...]


class Line(NamedTuple):
    prompt: Tokens
    draft: Tokens = ()
    """What the model will probably write. It changes the cost, never the result."""
    max_tokens: int = 64
    first_choice: int = 0
    """Open with the model's second, third... choice, to get a different line without sampling."""
    temperature: float = 0.0


@dataclass
class Completion:
    tokens: list[int] = field(default_factory=list)
    log_probs: list[float] = field(default_factory=list)
    draft_log_prob: float = 0.0
    ended: bool = False
    """False if the line was cut off at its `max_tokens`."""


def decode(
    network: Any,
    passes: Passes,
    prefixed: Sequence[tuple[Prefix, Line]],
    ends_line: Callable[[int], bool],
    adapter: Lora | None,
) -> list[Completion]:
    """Prefixes are read before the adapter is applied, so other callers can share their caches."""
    completions = []
    for start in range(0, len(prefixed), _LINES_AT_ONCE):
        prefixes, lines = zip(*prefixed[start : start + _LINES_AT_ONCE], strict=True)
        reader = _Cached(network, passes, prefixes) if passes.packs else _Uncached(passes, prefixes)
        with adapter.applied(network) if adapter else nullcontext(), torch.no_grad():
            completions += _decode_together(network.get_output_embeddings(), reader, lines, ends_line)
    return completions


def _decode_together(
    head: Any, reader: "_Cached | _Uncached", lines: Sequence[Line], ends_line: Callable[[int], bool]
) -> list[Completion]:
    completions = [Completion() for _ in lines]
    # For each unfinished line: the tokens that are certain but unread, and a guess at what follows.
    open_lines = {at: (list(line.prompt), list(line.draft)) for at, line in enumerate(lines)}
    while open_lines:
        states = reader.read({at: certain + guess for at, (certain, guess) in open_lines.items()})
        sizes = [len(guess) + 1 for _, guess in open_lines.values()]
        logits = head(torch.cat([rows[-size:] for rows, size in zip(states, sizes, strict=True)]))
        choices = logits.float().log_softmax(-1).cpu().split(sizes)
        for (at, (_, guess)), scores in zip(list(open_lines.items()), choices, strict=True):
            line, done = lines[at], completions[at]
            reader.forget(at, len(guess) - _accept(line, done, guess, scores, ends_line))
            if done.ended or len(done.tokens) >= line.max_tokens:
                del open_lines[at]
            else:
                open_lines[at] = (done.tokens[-1:], _rejoin(done.tokens, list(line.draft)))
    return completions


def _accept(line: Line, done: Completion, guess: Tokens, scores: Tensor, ends: Callable[[int], bool]) -> int:
    """Add the model's choices up to its first disagreement, and return how much of the guess was right."""
    best = _choose(scores, line.temperature).tolist()
    if not done.tokens:
        done.draft_log_prob = float(scores[range(len(guess)), list(guess)].sum())
    if line.first_choice and not done.tokens:
        best[0] = int(scores[0].topk(line.first_choice + 1).indices[-1])
    for agreed, token in enumerate(best):
        done.tokens.append(token)
        done.log_probs.append(float(scores[agreed, token]))
        done.ended = ends(token)
        if done.ended or len(done.tokens) >= line.max_tokens or [token] != guess[agreed : agreed + 1]:
            break
    return agreed


def _choose(scores: Tensor, temperature: float) -> Tensor:
    if not temperature:
        return scores.argmax(-1)
    likeliest, tokens = scores.topk(min(_DRAWN_FROM, scores.shape[-1]))
    return tokens.gather(-1, (likeliest / temperature).softmax(-1).multinomial(1))[:, 0]


def _rejoin(written: list[int], draft: list[int]) -> list[int]:
    """Guess that the line goes on as the draft does after the same last tokens."""
    for size in (3, 2, 1):
        for end in range(size, len(draft)):
            if draft[end - size : end] == written[-size:]:
                return draft[end : end + _GUESSED_TOKENS]
    return []


class _Cached:
    """One cache for all lines. A wrong guess stays in it, masked out."""

    def __init__(self, network: Any, passes: Passes, prefixes: Sequence[Prefix]) -> None:
        self._network, self._size = network, 0
        places: dict[Prefix, range] = {(): range(0)}
        pasts = []
        for prefix in prefixes:
            if prefix not in places:
                places[prefix] = range(self._size, self._size + len(prefix))
                pasts.append(passes.cached(prefix, [OUTPUT]))
                self._size += len(prefix)
        joined = [
            tuple(torch.cat(parts, dim=-2) for parts in zip(*layer, strict=True))
            for layer in zip(*pasts, strict=True)
        ]
        self._cache = DynamicCache(joined or None)
        self._visible = [list(places[prefix]) for prefix in prefixes]

    def read(self, chunks: dict[int, list[int]]) -> Sequence[Tensor]:
        packed, start = pack([Tree(chunk, []) for chunk in chunks.values()], self._size), 0
        packed.visible[:, : self._size] = False
        for at, chunk in chunks.items():
            rows, visible = slice(start, start := start + len(chunk)), self._visible[at]
            packed.visible[rows, visible] = True
            packed.positions[rows] += len(visible) - self._size
            visible += range(self._size + rows.start, self._size + rows.stop)
        self._size += start
        output = self._network.base_model(**packed.inputs(self._network), cache=self._cache, use_cache=True)
        states: Sequence[Tensor] = output.last_hidden_state[0].split(
            [len(chunk) for chunk in chunks.values()]
        )
        return states

    def forget(self, line: int, tokens: int) -> None:
        del self._visible[line][len(self._visible[line]) - tokens :]


class _Uncached:
    """For models that cannot be packed, whose caches cannot take back a wrong guess either."""

    def __init__(self, passes: Passes, prefixes: Sequence[Prefix]) -> None:
        self._passes, self._read = passes, [list(prefix) for prefix in prefixes]

    def read(self, chunks: dict[int, list[int]]) -> Sequence[Tensor]:
        for at, chunk in chunks.items():
            self._read[at] += chunk
        [states] = self._passes.read([], [Tree([], [self._read[at] for at in chunks])], [OUTPUT])
        return [branch[:, 0] for branch in states.branches]

    def forget(self, line: int, tokens: int) -> None:
        del self._read[line][len(self._read[line]) - tokens :]
