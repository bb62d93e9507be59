"""Draw other answers to the same prompt, and keep those that are draws of their own."""

from collections.abc import Sequence

from halluguard.chat import Reply
from halluguard.verify.ledger import Ask, Ledger
from halluguard.verify.replies import without_reasoning
from halluguard.verify.steps import Steps

UNSAMPLED = "unsampled"
"""The id of a reply from a model that could not be told to sample."""
_DRAW = Ask(continues=True, temperature=1.0, fresh=True)
# Sampling does not repeat this many words exactly. A cache or a greedy server does, and proves nothing.
_SHORTEST_ECHO = 40
_REPLAY = "a reply was a replay, not a fresh draw."


def draw(ledger: Ledger, count: int, step: str = "sample") -> Steps[list[Reply]]:
    """Each is a request of its own, since many servers ignore or reject `n`."""
    return [reply for reply in (yield from ledger.ask(step, [_DRAW] * count)) if reply]


def independent(ledger: Ledger, answer: Reply, samples: Sequence[Reply]) -> list[str]:
    """Return the samples' texts, less replays: a copy that is long, or whose id came more than once."""
    seen, kept = {answer.text.strip()}, []
    for sample in samples:
        text = sample.text.strip()
        if text in seen and (len(text.split()) >= _SHORTEST_ECHO or _shares_id(sample, [answer, *samples])):
            if not any(problem.endswith(_REPLAY) for problem in ledger.problems):
                ledger.note("sample", _REPLAY)
        elif stated := without_reasoning(text):
            kept.append(stated)
        seen.add(text)
    return kept


def _shares_id(sample: Reply, replies: Sequence[Reply]) -> bool:
    texts = [reply.text for reply in replies if sample.id and reply.id == sample.id]
    # A server that gives different texts one id does not mean anything by it.
    return len(set(texts)) == 1 and (len(texts) > 1 or sample.id == UNSAMPLED)
