"""Decide which sections of a message are its sources, and what it asks."""

import re
from dataclasses import dataclass, field

from halluguard.guard.pasted import cues
from halluguard.guard.pasted.cues import Kind
from halluguard.guard.pasted.examples import without_examples
from halluguard.guard.pasted.sections import read_sections

_FEWEST_WORDS_APART = 40
"""Unmarked text in paragraphs of its own."""
_FEWEST_WORDS_INLINE = 100
"""Unmarked text in the paragraph of a question, where anything shorter may be its premise."""


@dataclass
class _Parts:
    sources: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """Labelled as such."""
    rest: list[str] = field(default_factory=list)


def separate(text: str, *, from_user: bool) -> tuple[str, list[str]]:
    """Return what the message asks, and its sources. Without sources, it asks all that it says."""
    text = without_examples(text)
    parts, sections = _Parts(), read_sections(text)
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
            _read_unmarked(body, parts, from_user, announced or not _is_personal(body, from_user))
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
    stated: list[str] = []
    paragraphs = list(filter(str.strip, cues.PARAGRAPH_GAP.split(text.strip())))
    # A user asks at the beginning or the end; a system prompt instructs at the beginning.
    edges = (0, len(paragraphs) - 1) if from_user else (0,)
    for at, paragraph in enumerate(paragraphs):
        sentences = cues.sentences_of(paragraph)
        if from_user and at in edges and not parts.questions and cues.is_query(paragraph):
            parts.rest.append(paragraph)
            continue
        facts = _statements(sentences, from_user, announced)
        if not _is_document(paragraph, facts, from_user, at in edges):
            parts.rest += sentences
            continue
        # Only the ends are trimmed: a question in the middle of a document is part of it.
        first, last = sentences.index(facts[0]), len(sentences) - sentences[::-1].index(facts[-1])
        stated.append(paragraph[paragraph.find(facts[0]) : paragraph.rfind(facts[-1]) + len(facts[-1])])
        parts.rest += sentences[:first] + sentences[last:]
    if announced or cues.word_count(" ".join(stated)) >= _FEWEST_WORDS_APART:
        parts.sources.append("\n\n".join(stated))
    else:
        parts.rest += stated


def _is_document(paragraph: str, facts: list[str], from_user: bool, at_edge: bool) -> bool:
    known, words = set(facts), cues.word_count(" ".join(facts))
    lines = [{sentence in known for sentence in cues.sentences_of(line)} for line in paragraph.splitlines()]
    if all(False not in line for line in lines):
        return bool(facts)
    if not at_edge:
        return words >= _FEWEST_WORDS_APART or 2 * words > cues.word_count(paragraph)
    shares_a_line = from_user and any(len(line) > 1 for line in lines)
    return words >= (_FEWEST_WORDS_INLINE if shares_a_line else _FEWEST_WORDS_APART)


def _statements(sentences: list[str], from_user: bool, announced: bool) -> list[str]:
    """Leave out requests, a user's account of things, and a system prompt's rules of conduct."""
    stated = [sentence for sentence in sentences if not cues.is_request(sentence)]
    impersonal = [s for s in stated if not _is_personal(s, from_user)]
    # An announced document may well say "I" or "you".
    return stated if announced and impersonal else impersonal


def _is_personal(text: str, from_user: bool) -> bool:
    return bool((cues.PERSONAL if from_user else cues.DIRECTS).search(text))
