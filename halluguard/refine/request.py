"""Find the user's own request among the material that was pasted around it."""

import re
from collections.abc import Iterator

from halluguard.refine.openers import first_words, is_instruction, is_question
from halluguard.refine.protection import HIDDEN, Span, hide_blocks, hide_quoted

LONGEST_REQUEST = 800
"""Characters. Longer prose is taken for a document, and only a request at one of its ends is read."""

_LINE = re.compile(r"[^\r\n]+")
_SENTENCE = re.compile(r"\S.*?(?:[.?!:](?=\s)|$)")
_NOT_PROSE = re.compile(r" {4}|\t|\s*(?:[>|#$%]|//)|.*(?:\t|[;{}\\]\s*$)")
_LABEL = re.compile(r"\W*(?:(?:\w+ ){0,2}(?:question|query)|q|user|human)\**:\**\s+", re.IGNORECASE)
_BULLET = re.compile(r" *(?:[-*+•]|\d+[.)]) +")
_PERSONAL = re.compile(r"(?:i|my|we|our)\b", re.IGNORECASE)
_ANSWER_CUE = re.compile(r"\W*(?:\w+ )?(?:answer|a|assistant|response)\W*", re.IGNORECASE)
_POINTS_AHEAD = re.compile(r":\s*$|\b(?:following|below|given|this|these)\b", re.IGNORECASE)
_POINTS_BACK = re.compile(r"\b(?:above|preceding)\b", re.IGNORECASE)
_COLON = re.compile(r":(?=\s|$)")
_ABOUT_WORDING = re.compile(
    r"""\b(?:
      (?:mis)?spel+(?:s|t|ed|ings?|check\w*)? | gramm[ae]r\w* | grammatical\w* | typos? | proof-?read\w*
    | punctuat\w+ | capitali[sz]\w+ | (?:upper|lower)[ -]?case | anagrams? | unscramble | palindromes?
    | rhymes?\ with | pronounc\w+ | pronunciation | translate | how\ (?:do\ \w+|to)\ say | verbatim
    | in\ the\ word | how\ many\ (?:letters|characters|vowels|syllables|\w['’]?s)
    | (?:correct|repeat|echo|type|copy)\ (?:this|these|my|after|back|exactly|the\ following)
    | (?:a|real|english)\ word(?!\ (?!that|in|or)\w) | (?:correct|proper|good)\ english
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)


def find_request(text: str) -> tuple[str, list[Span]]:
    """Return the text with its blocks and quotations hidden, and the spans that are the user's own words."""
    masked = hide_blocks(text)
    if len(masked) - masked.count(HIDDEN) <= LONGEST_REQUEST:
        masked = hide_quoted(masked) if len(masked) < 20 * LONGEST_REQUEST else masked
        spans = _in_short_prompt(masked, _lines(masked, 0, len(masked)))
    else:
        spans = _at_either_end(masked)
    own = []
    for start, end in spans:
        if end - start <= LONGEST_REQUEST and not _NOT_PROSE.match(masked[start:end]):
            masked = masked[:start] + hide_quoted(masked[start:end]) + masked[end:]
            own.append(_without_label_and_material(masked, start, end))
    return masked, own


def is_about_wording(text: str) -> bool:
    """True where the mistakes may be the very subject: spelling, grammar, translation, word games."""
    return any(_ABOUT_WORDING.search(end) for end in (text[:LONGEST_REQUEST], text[-LONGEST_REQUEST:]))


def _lines(masked: str, start: int, end: int) -> list[Span]:
    lines = _LINE.finditer(masked, start, end)
    return [
        line.span() for line in lines if line[0].strip(HIDDEN + " \t") and not _ANSWER_CUE.fullmatch(line[0])
    ]


def _in_short_prompt(masked: str, lines: list[Span]) -> list[Span]:
    if len(lines) < 2:
        return lines
    # Material can come before the line that speaks of it, too.
    backward = [index for index, line in enumerate(lines) if _POINTS_BACK.search(masked, *line)]
    has_material = backward or any(_introduces_material(masked[start:end]) for start, end in lines)
    requests = []
    for start, end in lines[min(backward, default=0) :]:
        if _is_request(masked[start:end]) or (not has_material and _PERSONAL.match(masked, start, end)):
            requests.append((start, end))
        if _introduces_material(masked[start:end]):
            break
    labelled = _LABEL.match(masked, *lines[-1]) and lines[-1] not in requests
    return [*requests, lines[-1]] if labelled else requests


def _at_either_end(masked: str) -> list[Span]:
    # Only one end is taken: a document may well begin or end with a question of its own.
    head_start = len(masked) - len(masked.lstrip(HIDDEN + "\r\n"))
    tail_end = len(masked.rstrip(HIDDEN + " \r\n"))
    head = list(_pieces(masked, head_start, head_start + LONGEST_REQUEST + 1))
    tail = list(_pieces(masked, max(0, tail_end - LONGEST_REQUEST - 1), tail_end))
    first, last = (masked[slice(*head[0])] if head else ""), (masked[slice(*tail[-1])] if tail else "")
    if _LABEL.match(last):
        return tail[-1:]
    if _is_request(first) and _introduces_material(first):
        return head[:1]
    if _is_request(last) and not _BULLET.match(last):
        return tail[-1:]
    return head[:1] if _is_request(first) else []


def _pieces(masked: str, start: int, end: int) -> Iterator[Span]:
    """Yield lines, or the sentences of a line that is as long as a document."""
    for line in _lines(masked, start, end):
        if line[1] - line[0] > LONGEST_REQUEST:
            yield from (sentence.span() for sentence in _SENTENCE.finditer(masked, *line))
        else:
            yield line


def _is_request(line: str) -> bool:
    words = first_words(line)
    return bool(line.rstrip().endswith("?") or is_question(words) or is_instruction(words))


def _introduces_material(line: str) -> bool:
    return bool(_POINTS_AHEAD.search(line)) or is_instruction(first_words(line))


def _without_label_and_material(masked: str, start: int, end: int) -> Span:
    if label := _LABEL.match(masked, start, end) or _BULLET.match(masked, start, end):
        start = label.end()
    colon = _COLON.search(masked, start, end)
    return start, colon.end() if colon else end
