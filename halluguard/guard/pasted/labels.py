"""Cut text at its labels: "Context:", "## Sources", "=== Document 1 ===", "[2]"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from halluguard.guard.pasted import cues
from halluguard.guard.pasted.cues import Kind

_LONGEST_REQUEST_WORDS = 100
_LABEL = re.compile(
    r"""^[ \t]*(?:
        (?P<level>\#{1,6})[ \t]+(?P<heading>[^\n:]{1,40}):?[ \t]*\r?$
      | (?P<number>\[\d{1,3}\]):?
      | \[(?P<bracket>[A-Za-z][\w #]{0,30})\](?!\():?
      | (?:[-=*]{2,20}[ \t]*)?(?:BEGIN|START)(?:\ OF)?
        \ (?P<opening>[A-Z ]{1,30}?)(?:\ BLOCK)?[-=* \t]{0,20}\r?$
      | [-=*]{2,20}[ \t]*(?P<banner>\w[^\n:=*]{0,40}?)[ \t]*[-=*]{2,20}[ \t]*\r?$
      | (?P<cited>[A-Za-z][\w #\[\]]{0,30}\([^\n()]{1,200}\)):
    )
    | (?:^|(?<=[.!?][ \t]))(?P<lead>[^\n:.!?]{1,200}):(?!//|(?<=\d:)\d\d\b)(?:\*\*)?""",
    re.M | re.VERBOSE,
)
_NAMES = ("heading", "bracket", "opening", "banner", "cited", "lead")
_END_MARK = re.compile(r"^[-=* \t]{0,20}(?:END [A-Z ]{1,30}|\[/[A-Za-z ]{1,30}\])[-=* \t]{0,20}\r?$", re.M)
# "Care instructions" and "Refund rules" are a document's own.
_ENDS_A_SOURCE = re.compile(
    r"(?:(?:your|additional|important|system|response|answer) )?(?:instruction|task|guideline|rule)s?"
    r"|history|claim|thought|example \d+"
)
_MATERIAL = re.compile(r"(?:[\w'-]+ )?(?:background|details|profile|specifications|specs)")
_OUTPUT = re.compile("answer|output|response", re.I)


class Section(NamedTuple):
    kind: Kind
    body: str
    lead_in: str = ""
    """The sentence that led in to it."""


def labelled_sections(text: str, kind: Kind, *, from_user: bool) -> list[Section]:
    """`kind` is that of the text before the first label."""
    first, *others = _END_MARK.split(text)
    pieces = [_cut(first, kind), *(_cut(other, Kind.UNMARKED) for other in others)]
    return [section for piece in pieces for section in _trimmed(piece, from_user)]


def _cut(text: str, kind: Kind) -> list[Section]:
    labels = list(_LABEL.finditer(text))
    sections: list[Section] = []
    start, lead_in, level, has_headings = 0, "", 0, False
    for at, label in enumerate(labels):
        name, depth = _name(label), len(label["level"] or "")
        short = cues.label_kind(name)
        if kind is not Kind.SOURCE and _opens_material(text, labels[at : at + 2]):
            short = Kind.MATERIAL
        found = short or (cues.lead_in_kind(name) if label["lead"] or label["cited"] or depth else None)
        is_subheading = depth > level and (level > 0 or has_headings)
        if found and not (
            kind is Kind.SOURCE and _is_inside_source(text, labels[at : at + 2], short, found, is_subheading)
        ):
            sections.append(Section(kind, text[start : label.start()].strip(), lead_in))
            kind, start, lead_in = found, label.end(), "" if short else name
            level, has_headings = depth, False
        else:
            has_headings = has_headings or depth > 0
    return [*sections, Section(kind, text[start:].strip(), lead_in)]


def _name(label: re.Match[str]) -> str:
    return next(filter(None, label.group(*_NAMES)), "source").strip(" \t*#-")


def _is_filled(text: str, label: re.Match[str]) -> bool:
    return bool(text[label.end() : label.end() + 40].strip())


def _opens_material(text: str, labels: list[re.Match[str]]) -> bool:
    """True of "Background" and the like, and of an "Input" heading unless it is an example's."""
    name = _name(labels[0]).lower()
    if name != "input" or not labels[0]["level"]:
        return bool(_MATERIAL.fullmatch(name)) and not cues.is_request(name)
    return not any(_is_filled(text, each) and _OUTPUT.fullmatch(_name(each)) for each in labels[1:])


def _is_inside_source(
    text: str, labels: list[re.Match[str]], short: Kind | None, found: Kind, is_subheading: bool
) -> bool:
    """Sources have lead-ins, headings, summaries and question-and-answer pairs of their own."""
    label, name = labels[0], _name(labels[0]).lower()
    if found is Kind.QUESTION:
        return any(
            _is_filled(text, answer) for answer in labels[1:] if _name(answer).lower() in ("a", "answer")
        )
    if found is Kind.SOURCE:
        return short is None
    if cues.is_about_earlier_turns(name):
        return False
    return _is_filled(text, label) and (is_subheading or not _ENDS_A_SOURCE.fullmatch(name))


def _trimmed(sections: list[Section], from_user: bool) -> Iterator[Section]:
    """Nothing marks the end of the last source, so the requests that trail it are cut off."""
    kinds = [section.kind for section in sections]
    asked = Kind.QUESTION in kinds or not from_user
    for (kind, body, lead_in), following in zip(sections, [*kinds[1:], None], strict=True):
        is_last_source = kind in (Kind.SOURCE, Kind.MATERIAL) and following is not Kind.SOURCE
        end = _end_of_source(body, asked) if is_last_source else len(body)
        yield Section(kind, body[:end], lead_in)
        if body[end:]:
            yield Section(Kind.OTHER, body[end:])


def _end_of_source(text: str, asked_elsewhere: bool) -> int:
    end = len(text)
    for gap in reversed(list(cues.PARAGRAPH_GAP.finditer(text))):
        paragraph = text[gap.end() : end]
        requests = " ".join(filter(cues.is_request, cues.sentences_of(paragraph)))
        if asked_elsewhere:
            trails = 2 * len(requests) > len(paragraph)
        else:
            holds_question = bool(requests) or (end == len(text) and cues.is_query(paragraph))
            trails = holds_question and cues.word_count(paragraph) < _LONGEST_REQUEST_WORDS
        if not trails:
            break
        end = gap.start()
    if end < len(text):
        return end
    for start in reversed([0, *(gap.end() for gap in cues.SENTENCE_GAP.finditer(text))]):
        if text[start:end].strip() and not cues.is_request(text[start:end].strip()):
            break
        end = start
    return end
