"""Tell the source text in one message from the question and the instructions around it.

A label, a tag or a lead-in ("Context:", "<doc>", "Answer from these notes:") marks source text of any
length. Unmarked text counts only when there is enough of it and it neither instructs nor asks.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

_FEWEST_WORDS_APART = 40
"""Unmarked text in paragraphs of its own."""
_FEWEST_WORDS_INLINE = 100
"""Unmarked text in the paragraph of a question, where anything shorter may be its premise."""

_SOURCE = (
    r"(?:context|passage|source|document|doc|article|excerpt|extract|snippet|chunk|reference|evidence|text"
    r"|transcript|note|fact|information|info|data|record|report|review|result|knowledge(?: base)?|content"
    r"|paragraph|e-?mail|news|table|json|policy|policies|faq|documentation|manual|abstract|story|page)s?"
)
_QUESTION = r"(?:question|query|q)"
_OTHER = (
    r"(?:answer|response|output|summary|instruction|rule|guideline|example|task|format|constraint|history"
    r"|persona|role|style|tone|draft|claim)s?"
)
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w+")
_SENTENCE_GAP = re.compile(r"(?<=[.!?])[\"”')]?\s+|(?<=[。？！])|\n\s*")
_PARAGRAPH_GAP = re.compile(r"\n\s*\n")
_RULE = re.compile(r"^[ \t]*[-=_*#]{3,}[ \t]*\r?$", re.M)
_OPENING = re.compile(r"<([A-Za-z][\w-]{0,40})(?:\s[^<>]{0,300})?>|(\"\"\"|```)((?<=`)[\w+-]*)?")
_ANY_TAG = re.compile(r"</?[A-Za-z][\w-]{0,40}(?:\s[^<>]{0,300})?>")
_LABEL = re.compile(
    r"^[ \t]*(?:#{1,6}[ \t]+(?P<heading>[^\n:]{1,40}):?[ \t]*\r?$|(?P<number>\[\d{1,3}\]):?)"
    r"|(?:^|(?<=[.!?][ \t]))(?P<lead>[^\n:.!?]{1,200}):(?!//|(?<=\d:)\d\d\b)(?:\*\*)?",
    re.M,
)
_SHORT_LABEL = r"(?:[\w'-]+ ){{0,2}}{}(?: ?#?\w?\d*)?"
_POINTS_AT_SOURCE = re.compile(
    rf"\b(?:following|these|this|here (?:is|are)|here's|below (?:is|are)|provided|given|attached|retrieved)"
    rf"(?: [\w-]+){{0,4}} {_SOURCE}\b(?! above)|\b{_SOURCE}(?: \w+){{0,2}} below\b"
    rf"|\b(?:from|using|use|on|to) (?:only )?(?:the|this|these|the following)(?: {_SOURCE})?$"
    r"|^(?:please )?summari[sz]e\b",
    re.I,
)
_ASKS = re.compile(
    r"[?？][\"”')]?$|^(?:who|what|when|where|why|how|which|is|are|does|do|did|can|could)\b.*[^.!:]$", re.I
)
_INSTRUCTS = re.compile(
    r"^\W*(?:(?:please|now|then|briefly|only|always|never|do not|don't|just),? )*"
    r"(?:answer|respond|reply|summari[sz]e|explain|describe|tell|write|list|cite|translate|say|give me"
    r"|act as|be (?:brief|concise|polite|helpful|friendly)|you(?: are|'re| will| must| should)"
    r"|your (?:task|job|role))\b"
    r"|\b(?:answer(?:ing)? (?:the|this|my|any|in)|your (?:answer|response|reply)|the answer"
    r"|you don't know)\b|\bto answer\b|, (?:please |just )?(?:reply|respond|say|answer)\b",
    re.I,
)
_INTRODUCES = re.compile(r"^(?:use|here|based on|given|read|consider)\b|\bbelow\b", re.I)
_PERSONAL = re.compile(r"\b(?:I|[Mm]y|me)\b")
_DIRECTS = re.compile(
    r"\b(?:you|your|assistant|users?)\b|^\W*(?:always|never|do not|don't|use|keep|avoid|be|if|when|make|ask"
    r"|provide|offer|refuse|ensure|stay|follow|include|format|speak|think|prefer|remember|try|help)\b",
    re.I,
)


class _Kind(Enum):
    UNMARKED = auto()
    SOURCE = auto()
    QUESTION = auto()
    OTHER = auto()


_LABELS = [
    (_Kind.QUESTION, re.compile(_SHORT_LABEL.format(_QUESTION), re.I)),
    # "Note:" opens a remark and "Fact:" a premise, unlike their plurals.
    (_Kind.SOURCE, re.compile(r"(?!.*\b(?:note|fact)$)" + _SHORT_LABEL.format(_SOURCE), re.I)),
    (_Kind.OTHER, re.compile(_SHORT_LABEL.format(_OTHER), re.I)),
]
_ENDS_IN_QUESTION = re.compile(rf"\b{_QUESTION}s?(?: below)?$", re.I)
# Text that is handed over to be judged or reworked is not thereby true.
_DOUBTS = re.compile(r"\b(?:true|correct|accurate|fact-?check|verify|claims?)\b", re.I)


@dataclass
class _Parts:
    sources: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """Labelled as such."""
    rest: list[str] = field(default_factory=list)


def separate(text: str, *, from_user: bool) -> tuple[str, list[str]]:
    """Return what the message asks, and its sources. Without sources, it asks all that it says."""
    parts = _Parts()
    sections = [section for section in _sections(_RULE.sub("", text)) if section[1].strip() or section[2]]
    announced = any(
        _announces(sentence)
        for kind, body, _ in sections
        if kind is _Kind.UNMARKED
        for sentence in _sentences(body)
    )
    for kind, body, lead_in in sections:
        parts.rest += _sentences(lead_in)
        if kind is _Kind.QUESTION:
            question, *others = _PARAGRAPH_GAP.split(body.strip(), maxsplit=1)
            parts.questions.append(question)
            _read_unmarked("".join(others), parts, from_user, announced)
        elif kind is _Kind.SOURCE:
            parts.sources.append(body.strip())
        elif kind is _Kind.UNMARKED:
            _read_unmarked(body, parts, from_user, announced)
        else:
            parts.rest += _sentences(body)
    sources = list(filter(None, parts.sources))
    asked = [sentence for sentence in parts.rest if _ASKS.search(sentence)]
    in_doubt = from_user and any(map(_DOUBTS.search, asked))
    if not sources or (in_doubt and all(kind is not _Kind.SOURCE for kind, _, _ in sections)):
        return text.strip(), []
    return " ".join(list(filter(None, parts.questions))[-1:] or asked or parts.rest), sources


_Section = tuple[_Kind, str, str]
"""A kind, a body, and the sentence that led in to it."""


def _sections(text: str) -> Iterator[_Section]:
    """Cut at tags and fences, and what lies between them at labels."""
    start = position = 0
    unclosed: set[str] = set()
    while opening := _OPENING.search(text, position):
        tag, fence, language = opening.groups()
        position, closing = opening.end(), fence or f"</{tag}>"
        kind = _label_kind(re.sub("[_-]", " ", tag)) if tag else _Kind.SOURCE
        end = -1 if kind is None or closing in unclosed else text.find(closing, position)
        if kind is None or end < 0:
            unclosed.add(closing)
            continue
        before = text[start : opening.start()]
        body = text[position:end]
        if fence and (_DOUBTS.search(before[-120:]) or (fence == "```" and _is_code(body, language))):
            kind = _Kind.OTHER
        yield from _labelled_sections(before)
        yield kind, _ANY_TAG.sub("", body) if tag else body, ""
        start = position = end + len(closing)
    yield from _labelled_sections(text[start:])


def _is_code(body: str, language: str) -> bool:
    if language:
        return language not in ("text", "txt", "md", "markdown", "json", "csv", "yaml")
    is_data = body.lstrip().startswith(("{", "["))
    return not is_data and len(re.findall(r"[=;{}()<>_]", body)) * 5 > _words(body)


def _labelled_sections(text: str) -> Iterator[_Section]:
    labels = list(_LABEL.finditer(text))
    sections: list[_Section] = []
    kind, start, lead_in = _Kind.UNMARKED, 0, ""
    for at, label in enumerate(labels):
        name = (label["heading"] or label["lead"] or "source").strip(" \t*#-")
        short = _label_kind(name)
        found = short or _lead_in_kind(name)
        if found and not (
            kind is _Kind.SOURCE and _is_inside_source(text, labels[at : at + 2], short, found)
        ):
            sections.append((kind, text[start : label.start()].strip(), lead_in))
            kind, start, lead_in = found, label.end(), "" if short else name
    sections.append((kind, text[start:].strip(), lead_in))
    kinds = [section[0] for section in sections]
    for (kind, body, lead_in), following in zip(sections, [*kinds[1:], None], strict=True):
        # Nothing marks the end of the last source, so the requests that trail it are cut off.
        is_last_source = kind is _Kind.SOURCE and following is not _Kind.SOURCE
        end = _end_of_source(body, _Kind.QUESTION in kinds) if is_last_source else len(body)
        yield kind, body[:end], lead_in
        yield _Kind.OTHER, body[end:], ""


def _is_inside_source(text: str, labels: list[re.Match[str]], short: _Kind | None, found: _Kind) -> bool:
    """Sources have lead-ins, summaries and question-and-answer pairs of their own."""

    def is_filled(label: re.Match[str]) -> bool:
        return bool(text[label.end() : label.end() + 40].strip())

    name = (labels[0]["heading"] or labels[0]["lead"] or "").lower()
    if found is _Kind.QUESTION:
        answers = [label for label in labels[1:] if (label["lead"] or "").strip().lower() in ("a", "answer")]
        return any(map(is_filled, answers))
    if found is _Kind.OTHER:
        return is_filled(labels[0]) and not re.search("instruction|task|history|guideline|rule", name)
    return short is None


def _label_kind(name: str) -> _Kind | None:
    if _INSTRUCTS.search(name) and " " in name:
        return None
    return next((kind for kind, pattern in _LABELS if pattern.fullmatch(name)), None)


def _lead_in_kind(lead_in: str) -> _Kind | None:
    pointer = _POINTS_AT_SOURCE.search(lead_in)
    if _ENDS_IN_QUESTION.search(lead_in) and not (pointer and re.search("following|below|these", pointer[0])):
        return _Kind.QUESTION
    return _Kind.SOURCE if pointer and not _DOUBTS.search(lead_in) else None


def _end_of_source(text: str, asked_elsewhere: bool) -> int:
    end = len(text)
    for gap in reversed(list(_PARAGRAPH_GAP.finditer(text))):
        paragraph = text[gap.end() : end]
        requests = " ".join(filter(_is_request, _sentences(paragraph)))
        if asked_elsewhere:
            trails = 2 * len(requests) > len(paragraph)
        else:
            holds_question = bool(requests) or (end == len(text) and _is_query(paragraph))
            trails = holds_question and _words(paragraph) < _FEWEST_WORDS_INLINE
        if not trails:
            break
        end = gap.start()
    if end < len(text):
        return end
    for start in reversed([0, *(gap.end() for gap in _SENTENCE_GAP.finditer(text))]):
        if text[start:end].strip() and not _is_request(text[start:end].strip()):
            break
        end = start
    return end


def _read_unmarked(text: str, parts: _Parts, from_user: bool, announced: bool) -> None:
    stated: list[str] = []
    paragraphs = list(filter(str.strip, _PARAGRAPH_GAP.split(text.strip())))
    # A user asks at the beginning or the end; a system prompt instructs at the beginning.
    edges = (0, len(paragraphs) - 1) if from_user else (0,)
    for at, paragraph in enumerate(paragraphs):
        sentences = _sentences(paragraph)
        if from_user and at in edges and not parts.questions and _is_query(paragraph):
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
    if announced or _words(" ".join(stated)) >= _FEWEST_WORDS_APART:
        parts.sources.append("\n\n".join(stated))
    else:
        parts.rest += stated


def _is_document(paragraph: str, facts: list[str], from_user: bool, at_edge: bool) -> bool:
    known, words = set(facts), _words(" ".join(facts))
    lines = [{sentence in known for sentence in _sentences(line)} for line in paragraph.splitlines()]
    if all(False not in line for line in lines):
        return bool(facts)
    if not at_edge:
        return words >= _FEWEST_WORDS_APART or 2 * words > _words(paragraph)
    shares_a_line = from_user and any(len(line) > 1 for line in lines)
    return words >= (_FEWEST_WORDS_INLINE if shares_a_line else _FEWEST_WORDS_APART)


def _statements(sentences: list[str], from_user: bool, announced: bool) -> list[str]:
    """Leave out requests, a user's account of things, and a system prompt's rules of conduct."""
    stated = [sentence for sentence in sentences if not _is_request(sentence)]
    impersonal = [s for s in stated if not (_PERSONAL if from_user else _DIRECTS).search(s)]
    # An announced document may well say "I" or "you".
    return stated if announced and impersonal else impersonal


def _announces(sentence: str) -> bool:
    introduces = _INSTRUCTS.search(sentence) or _INTRODUCES.search(sentence)
    return bool(introduces and _POINTS_AT_SOURCE.search(sentence)) and not _DOUBTS.search(sentence)


def _is_request(sentence: str) -> bool:
    return bool(_ASKS.search(sentence) or _INSTRUCTS.search(sentence)) or _announces(sentence)


def _is_query(paragraph: str) -> bool:
    """A few words without any punctuation, as typed into a search box."""
    return bool(re.fullmatch(r"[\w' -]{1,100}", paragraph.strip()))


def _sentences(text: str) -> list[str]:
    return [sentence for piece in _SENTENCE_GAP.split(text) if (sentence := piece.strip())]


def _words(text: str) -> int:
    return len(_WORD.findall(text))
