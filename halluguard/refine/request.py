"""Find the user's own request among the material that was pasted around it."""

import re
from itertools import takewhile

from halluguard.refine.openers import first_words, is_instruction, is_question
from halluguard.refine.protection import HIDDEN, Span, hide_blocks, hide_quoted

LONGEST_REQUEST = 800
"""Characters. Longer prose is taken for a document, and only a request at one of its ends is read."""

_LINE = re.compile(r"[^\r\n]+")
_SENTENCE = re.compile(r"\S.*?(?:[.?!:](?=\s)|$)")
_NOT_PROSE = re.compile(r" {4}|\t|\s*(?:[>|#$%]|//)|.*(?:\t|[;{}\\]\s*$)")
_BARE_CODE = re.compile(
    r"""\s*(?:
      from\ [\w.]+\ import\b | (?:import|package|using)\ [\w.]+(?:\ as\ \w+|(?:,\ [\w.]+)*)\s*$
    | (?:(?:async|pub|public|private|static|export)\ )*(?:def|fn|func|function|class)\ \w+\ ?[(:<]
    | (?:if|elif|for|while|with|except)\ .*:\s*$
    | (?:(?:let|const|var|val)\ )?[\w.]+\ ?[-+*:]?=[^?]*$
    | select\ [\w*,.\0\ ]+\ from\ \w+(?:\ (?:where|join|group|order|limit)\b|\s*$)
    | delete\ from\ \w+(?:\ where\b|\s*$) | insert\ into\ \w+\ ?(?:\(|values\b) | update\ \w+\ set\b
    | (?:create|drop|alter)\ (?:table|index|view)\ (?:if\b|\w+(?:\ ?\(|\ (?:add|drop|on|as)\b|\s*$))
    )""",
    re.VERBOSE,
)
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
        if end - start <= LONGEST_REQUEST and _is_prose(masked[start:end]):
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
    start = len(masked) - len(masked.lstrip(HIDDEN + "\r\n"))
    end = len(masked.rstrip(HIDDEN + " \r\n"))
    first = _lines(masked, start, start + 2 * LONGEST_REQUEST)[:1]
    last = _lines(masked, max(0, end - 2 * LONGEST_REQUEST), end)[-1:]
    if last and _LABEL.match(masked, *last[0]):
        return last
    opening = _outer_requests(masked, first[0], from_end=False) if first else []
    if opening and _introduces_material(masked[slice(*opening[0])]):
        return opening
    return (_outer_requests(masked, last[0], from_end=True) if last else []) or opening


def _outer_requests(masked: str, line: Span, *, from_end: bool) -> list[Span]:
    """Return the span of the requests at one end of a line, if any, without the statements beside them."""
    if not _is_prose(masked[slice(*line)]) or _BULLET.match(masked, *line):
        return []
    sentences = [sentence.span() for sentence in _SENTENCE.finditer(masked, *line)]
    run = sorted(
        takewhile(lambda span: _is_request(masked[slice(*span)]), sentences[:: -1 if from_end else 1])
    )
    return [(run[0][0], run[-1][1])] if run else []


def _is_prose(line: str) -> bool:
    return not (_NOT_PROSE.match(line) or _BARE_CODE.match(line))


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
