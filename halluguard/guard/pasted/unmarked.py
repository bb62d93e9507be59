"""Find a document in text that no label, tag or fence marks."""

from halluguard.guard.pasted import cues

_FEWEST_WORDS_APART = 40
"""Unmarked text in paragraphs of its own."""
_FEWEST_WORDS_INLINE = 100
"""Unmarked text in the paragraph of a question, where anything shorter may be its premise."""

_Spans = dict[int, tuple[int, int]]
"""Where the document starts and ends in each paragraph that holds some of it."""


def find_document(text: str, *, from_user: bool, announced: bool, asked: bool) -> tuple[str, list[str]]:
    """Return the document, if any, and the other sentences. `asked` says that the question is elsewhere."""
    paragraphs = list(filter(str.strip, cues.PARAGRAPH_GAP.split(text.strip())))
    spans = _spans(paragraphs, from_user, announced, asked)
    if not from_user and (announced or _words(paragraphs, spans) >= _FEWEST_WORDS_APART):
        spans = _widened(paragraphs, spans)
    stated: list[str] = []
    rest: list[str] = []
    for at, paragraph in enumerate(paragraphs):
        start, end = spans.get(at, (0, 0))
        stated += filter(None, [paragraph[start:end]])
        rest += cues.sentences_of(paragraph[:start]) + cues.sentences_of(paragraph[end:])
    # Nobody states a premise as a table, but a system prompt may show one as the form of the answer.
    has_table = from_user and any(map(cues.is_table, stated)) and all(map(cues.may_lead_to_evidence, rest))
    if announced or has_table or _words(paragraphs, spans) >= _FEWEST_WORDS_APART:
        return "\n\n".join(stated), rest
    return "", rest + stated


def _spans(paragraphs: list[str], from_user: bool, announced: bool, asked: bool) -> _Spans:
    # A user asks at the beginning or the end; a system prompt instructs at the beginning.
    edges = (0, len(paragraphs) - 1) if from_user else (0,)
    spans = {}
    for at, paragraph in enumerate(paragraphs):
        if from_user and at in edges and not asked and cues.is_query(paragraph):
            continue
        facts = _statements(cues.sentences_of(paragraph), from_user, announced)
        if _is_document(paragraph, facts, from_user, at in edges):
            spans[at] = _span(paragraph, facts)
    return spans


def _widened(paragraphs: list[str], spans: _Spans) -> _Spans:
    """Once a system prompt's document has begun, it may say "you", and hold paragraphs that read as rules."""
    spans, announcing, begun = dict(spans), set(), False
    for at, paragraph in enumerate(paragraphs):
        sentences = cues.sentences_of(paragraph)
        stated = [sentence for sentence in sentences if not cues.is_request(sentence)]
        if announcements := list(filter(cues.announces, sentences)):
            announcing.add(at)
        elif begun and not all(map(cues.DIRECTS.search, stated)):
            spans[at] = _span(paragraph, stated)
        begun = begun or at in spans or any(map(cues.POINTS_AHEAD.search, announcements))
    first, last = min(spans, default=0), max(spans, default=-1)
    return spans | {
        at: (spans[at][0] if at == first else 0, spans[at][1] if at == last else len(paragraphs[at]))
        for at in range(first, last + 1)
        if at not in announcing
    }


def _span(paragraph: str, facts: list[str]) -> tuple[int, int]:
    """Only the ends are trimmed: a question in the middle of a document is part of it."""
    return paragraph.find(facts[0]), paragraph.rfind(facts[-1]) + len(facts[-1])


def _words(paragraphs: list[str], spans: _Spans) -> int:
    return sum(cues.word_count(paragraphs[at][start:end]) for at, (start, end) in spans.items())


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
    impersonal = [sentence for sentence in stated if not cues.is_personal(sentence, from_user)]
    # An announced document may well say "I" or "you".
    return stated if announced and impersonal else impersonal
