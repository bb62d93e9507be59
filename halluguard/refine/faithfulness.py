"""The checks that a rewrite must pass. The adapter's opinion of its own work is never enough."""

import re
from collections import Counter
from collections.abc import Iterable, Set

from halluguard.refine.edits import capitalised
from halluguard.refine.models import Order, Proposal
from halluguard.refine.shapes import LINK, RETRACTION, Shape
from halluguard.refine.wording import NEGATIONS, PERSONAL_PRONOUNS, QUESTION_WORDS, content, words_of

# The least log-probability of a rewrite at which those of validation rows were right 19 times in 20.
_SURE = {Shape.FOLLOW_UP: -1.0, Shape.SELF_CORRECTION: -1.4, Shape.FRAGMENT: -4.0}
# Words that a question needs around a fragment, and that say nothing of its topic.
_FRAME = content("difference possible way use get make mean exist work")
_LOGIC = frozenset("and or if".split())
_PRONOUN = re.compile(rf"\b(?:{'|'.join(sorted(PERSONAL_PRONOUNS))})\b")
_NAME = r"(?:[Tt]he )?[A-ZÀ-Þ][\w.'’-]*(?: (?:(?:of|the|and|de|da|van|von) )*[A-ZÀ-Þ][\w.'’-]*)*"


def is_faithful(shape: Shape, order: Order, rewrite: str, literals: Iterable[str]) -> bool:
    """True if `rewrite` invents nothing, and loses nothing that the writer still means."""
    text = order.text
    if words_of(rewrite) == words_of(text) or not (rewrite.endswith("?") or shape == Shape.FOLLOW_UP):
        return False
    if content(rewrite) - content(f"{text} {order.context}") - (_FRAME if shape == Shape.FRAGMENT else set()):
        return False
    meant = RETRACTION.split(text)[-1] if shape == Shape.SELF_CORRECTION else LINK.sub("", text)
    kept = _LOGIC if shape == Shape.FOLLOW_UP else _LOGIC | QUESTION_WORDS
    return (
        content(meant) <= content(rewrite)
        and all(literal in rewrite for literal in literals if literal in meant)
        and _count(NEGATIONS, rewrite) == _count(NEGATIONS, meant)
        and _count(kept, rewrite) >= _count(kept, meant)
    )


def safe_part(shape: Shape, order: Order, proposal: Proposal) -> str:
    """Return as much of a proposal as is seldom wrong, which may be nothing."""
    if shape == Shape.FOLLOW_UP:
        return _with_pronoun_resolved(order, proposal)
    is_sure = sum(proposal.log_probs) > _SURE[shape]
    return proposal.text if is_sure and content(proposal.text) <= content(order.text) else ""


def _with_pronoun_resolved(order: Order, proposal: Proposal) -> str:
    """Take from the proposal only the name that it puts for the first pronoun."""
    text = capitalised(LINK.sub("", order.text))
    pronoun = _PRONOUN.search(text)
    # After a name, a pronoun may well mean that name.
    if not pronoun or re.search(r" (?!I\b)[A-Z]", before := text[: pronoun.start()]):
        return ""
    after = text[pronoun.end() :]
    found = re.match(rf"(?i:{re.escape(before)})({_NAME})(?i:{re.escape(after[:3].rstrip())})", proposal.text)
    if not found or sum(proposal.up_to(found.end(1))) <= _SURE[Shape.FOLLOW_UP]:
        return ""
    name = re.sub(r"^[Tt]he |['’]s?$", "", found[1])
    if name not in order.context or name in text or (pronoun[0] == "his" and found[1].endswith(name)):
        return ""
    closing = "?" if proposal.text.endswith("?") and text[-1].isalnum() else ""
    return before + found[1] + after + closing


def _count(counted: Set[str], text: str) -> Counter[str]:
    return Counter(word for word in words_of(text) if word in counted)
