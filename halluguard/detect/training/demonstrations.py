"""Choose corrective demonstrations: half that the model gets right, half that it gets wrong."""

import random
from collections.abc import Sequence
from dataclasses import replace

from halluguard.detect import layout
from halluguard.detect.layout import Demonstration
from halluguard.errors import ProbeError
from halluguard.lm.model import LocalModel
from halluguard.lm.packing import Tree

_SHOTS = 4


def label_margins(
    model: LocalModel, shots: Sequence[Demonstration], asked: Sequence[Demonstration]
) -> list[float]:
    """Return the length-normalised log-likelihood of "True" less that of "False", behind the shots."""
    encode = model.tokenizer.encode
    labels = [encode(" True"), encode(" False")]
    trees = [
        Tree(encode(f"{layout.opening(item.question, item.evidence)} {item.statement}{layout.CUE}"), labels)
        for item in asked
    ]
    scores = model.log_probs(model.tokenizer.start + encode(layout.prefix(shots)), trees)
    return [float(true.mean() - false.mean()) for true, false in scores]


def choose_demonstrations(
    model: LocalModel, pool: Sequence[Demonstration], count: int
) -> list[Demonstration]:
    """The pool's first four are the plain shots behind which the others are predicted."""
    shots, rest = pool[:_SHOTS], pool[_SHOTS:]
    margins = label_margins(model, shots, rest)
    predicted = [replace(item, predicted=margin > 0) for item, margin in zip(rest, margins, strict=True)]
    chosen: list[Demonstration] = []
    for correct in (True, False):
        side = [item for item in predicted if (item.predicted == item.label) == correct]
        if len(side) < count // 2:
            raise ProbeError(
                f"{model.name} gets only {len(side)} demonstrations {'right' if correct else 'wrong'}: "
                "use fewer, or a larger pool."
            )
        # Take true and false statements in turn, as far as there are both.
        turns = {
            item: [other.label for other in side[:index]].count(item.label) for index, item in enumerate(side)
        }
        chosen += sorted(side, key=turns.__getitem__)[: count // 2]
    random.Random(0).shuffle(chosen)
    return chosen
