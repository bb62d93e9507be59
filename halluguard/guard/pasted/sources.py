"""Decide which sections of a message are its sources, and what it asks."""

import re
from dataclasses import dataclass, field

from halluguard.guard.pasted import cues
from halluguard.guard.pasted.cues import Kind
from halluguard.guard.pasted.examples import without_examples
from halluguard.guard.pasted.sections import read_sections
from halluguard.guard.pasted.unmarked import find_document


@dataclass
class _Parts:
    sources: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """Labelled as such."""
    rest: list[str] = field(default_factory=list)


def separate(text: str, *, from_user: bool) -> tuple[str, list[str]]:
    """Return what the message asks, and its sources. Without sources, it asks all that it says."""
    text = without_examples(text)
    parts, sections = _Parts(), read_sections(text, from_user=from_user)
    unmarked = (section.body for section in sections if section.kind is Kind.UNMARKED)
    announced = any(cues.announces(sentence) for body in unmarked for sentence in cues.sentences_of(body))
    for kind, body, lead_in in sections:
        parts.rest += cues.sentences_of(lead_in)
        if kind is Kind.QUESTION:
            question, *others = cues.PARAGRAPH_GAP.split(body.strip(), maxsplit=1)
            parts.questions.append(question)
            _read_unmarked("".join(others), parts, from_user, announced)
        elif kind is Kind.SOURCE and not (from_user and _is_premise(body, lead_in)):
            parts.sources.append(body.strip())
        elif kind is Kind.UNMARKED:
            _read_unmarked(body, parts, from_user, announced)
        elif kind is Kind.MATERIAL:
            _read_unmarked(body, parts, from_user, announced or not cues.is_personal(body, from_user))
        else:
            parts.rest += cues.sentences_of(body)
    sources = list(filter(None, parts.sources))
    in_doubt = from_user and any(map(cues.DOUBTS.search, [*parts.questions, *parts.rest]))
    if not sources or (in_doubt and not cues.VOUCHES.search(text)):
        return text.strip(), []
    asked = [sentence for sentence in parts.rest if cues.ASKS.search(sentence)]
    return " ".join(list(filter(None, parts.questions))[-1:] or asked or parts.rest), sources


def _is_premise(body: str, lead_in: str) -> bool:
    """Marked like a source, but a topic ("Summarise: the plot of Hamlet") or the user's own belief."""
    is_topic = bool(lead_in) and cues.is_query(body) and not re.search(r"\d", body)
    return is_topic or (bool(body) and all(map(cues.HEARSAY.search, cues.sentences_of(body))))


def _read_unmarked(text: str, parts: _Parts, from_user: bool, announced: bool) -> None:
    source, rest = find_document(text, from_user=from_user, announced=announced, asked=bool(parts.questions))
    parts.sources.append(source)
    parts.rest += rest
