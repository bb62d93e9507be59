"""Sort demonstrations by whether the model gets them right, and choose the corrective triplets."""

import logging
import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from halluguard.detect import layout
from halluguard.detect.layout import Demonstration
from halluguard.detect.reader import StateSource, label_margins
from halluguard.detect.two_pass import TwoPass
from halluguard.errors import InputError

_SHOTS = 4
_RESERVES_AT_ONCE = 32
_log = logging.getLogger(__name__)


class Prompt(NamedTuple):
    demonstrations: tuple[Demonstration, ...]
    two_pass: TwoPass | None = None


def choose_prompt(
    model: StateSource,
    pool: Sequence[Demonstration],
    count: int,
    correction_ratio: float = 0.5,
    *,
    literal: bool = False,
    reserve: Iterable[Demonstration] = (),
    seed: int = 0,
) -> Prompt:
    """The pool's first four are the plain shots behind which the others are predicted.

    A strong model errs too seldom in a small pool, so the `reserve` is searched until it has erred enough.
    """
    if len(pool) < _SHOTS + count:
        raise InputError(f"{count} triplets take a pool of {_SHOTS + count} rows, not {len(pool)}: add some.")
    shots, unread = tuple(pool[:_SHOTS]), iter(reserve)
    wanted = int(count * correction_ratio + 0.5)
    predicted = _predicted(model, shots, pool[_SHOTS:]) if count else []
    while (corrections := _corrections(predicted, count, wanted)) != wanted:
        if not (more := list(islice(unread, _RESERVES_AT_ONCE))):
            _log.warning(
                "The pool gives %d corrections in %d triplets, not %d: a larger pool would.",
                corrections, count, wanted,
            )  # fmt: skip
            break
        predicted += _predicted(model, shots, more)
    if literal:
        return Prompt(tuple(predicted or shots), TwoPass(shots, count - corrections, corrections, seed))
    chosen = [*_in_turn(predicted, False)[: count - corrections], *_in_turn(predicted, True)[:corrections]]
    random.Random(seed).shuffle(chosen)
    return Prompt(tuple(chosen))


def _predicted(
    model: StateSource, shots: Sequence[Demonstration], asked: Sequence[Demonstration]
) -> list[Demonstration]:
    margins = label_margins(model, shots, [model.tokenizer.encode(layout.asked(item)) for item in asked])
    return [replace(item, predicted=margin > 0) for item, margin in zip(asked, margins, strict=True)]


def _corrections(predicted: Sequence[Demonstration], count: int, wanted: int) -> int:
    """As near to `wanted` as the two pools allow. A mistake is never made up."""
    wrong = sum(item.is_correction for item in predicted)
    return max(min(wanted, wrong), count - (len(predicted) - wrong))


def _in_turn(predicted: Sequence[Demonstration], corrections: bool) -> list[Demonstration]:
    """One of the two pools, with true and false statements in turn as far as there are both."""
    side = [item for item in predicted if item.is_correction == corrections]
    turns = {
        item: [other.label for other in side[:index]].count(item.label) for index, item in enumerate(side)
    }
    return sorted(side, key=turns.__getitem__)
