"""Draw other answers to the same prompt, and keep those that are draws of their own."""

from collections import Counter
from collections.abc import Sequence

from halluguard.chat import Reply
from halluguard.verify.ledger import Ask, Ledger
from halluguard.verify.replies import without_reasoning
from halluguard.verify.steps import Steps

_DRAW = Ask(continues=True, temperature=1.0)
# Sampling does not repeat this many words exactly. A cache or a greedy server does, and proves nothing.
_SHORTEST_ECHO = 40


def draw(ledger: Ledger, count: int, step: str = "sample") -> Steps[list[Reply]]:
    """Each is a request of its own, since many servers ignore or reject `n`."""
    return [reply for reply in (yield from ledger.ask(step, [_DRAW] * count)) if reply]


def independent(ledger: Ledger, answer: Reply, samples: Sequence[Reply]) -> list[str]:
    """Return the samples' texts, less replays: a copy that is long, or that has the id of what it copies."""
    # A server that gives different texts one id does not mean anything by it.
    texts_by_id = Counter(id_ for id_, _ in {(reply.id, reply.text) for reply in (answer, *samples)})
    seen, kept = [answer], []
    for sample in samples:
        twins = [earlier for earlier in seen if earlier.text.strip() == sample.text.strip()]
        same_id = sample.id and texts_by_id[sample.id] == 1 and any(twin.id == sample.id for twin in twins)
        if same_id or (twins and len(sample.text.split()) >= _SHORTEST_ECHO):
            if (problem := "a reply was a replay, not a fresh draw.") not in "".join(ledger.problems):
                ledger.note("sample", problem)
        elif text := without_reasoning(sample.text):
            kept.append(text)
        seen.append(sample)
    return kept
