"""Cut an answer into claims, each with what it needs to be understood alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import sentencex

from halluguard.detect.blocks import Block, find_blocks
from halluguard.detect.chatter import holds_no_claim, only_introduces

_LONGEST_CLAIM = 600
_LEAD_WORDS = 14
_MARKUP = re.compile(
    r"\*\*|__|`|(?<![\w*])\*(?=\w)|(?<=\S)\*(?![\w*])| ?\[\^?\d{1,2}\^?\]|\[(?=[^\[\]]*\]\()|\]\([^()\s]*\)"
    r"| ?\((?:[Pp]assages?|[Ss]ources?|[Dd]ocuments?) \d[\d ,&and]*\)"
)
_REFERS_BACK = re.compile(
    r"(?:(?:[\w']+ ){0,4}[\w']+, )?(?:he|she|it|they|his|her|its|their|this|these|that|those|both)\b",
    re.IGNORECASE,
)
_ASSERTS = re.compile(r"(?!wh|how)(?:.* (?:is|are|was|were|has|have|will) |.*: *[^\w\s]?\d)", re.IGNORECASE)
# The splitter takes a unit of one letter, and "no", for an abbreviation.
_MISSED_END = re.compile(r"(?:\d ?[a-z]|/[a-z]| no)\. +(?=[A-Z][a-z])")
# All that is left if it fits; or else up to a comma, a space or the limit.
_PIECE = re.compile(
    rf"\S.{{0,{_LONGEST_CLAIM - 1}}}$|\S.{{200,{_LONGEST_CLAIM - 2}}}[,;](?=\s)"
    rf"|\S.{{0,{_LONGEST_CLAIM - 1}}}(?=\s)|\S{{1,{_LONGEST_CLAIM}}}",
    re.DOTALL,
)


@dataclass(frozen=True)
class Span:
    """Where a claim stands in its answer, and how the model reads it."""

    start: int
    end: int
    statement: str
    """The claim without markup."""
    lead: str = ""
    """The heading, lead-in or earlier sentence that it leans on."""


def without_markup(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).split())


def refers_back(sentence: str) -> bool:
    return bool(_REFERS_BACK.match(sentence))


def sentences(text: str) -> Iterator[tuple[int, int]]:
    """Yield the offsets of each sentence; a run-on comes in pieces."""
    plain = _MISSED_END.sub(lambda end: end[0].replace(".", "!"), re.sub("[\r\n\ud800-\udfff]", " ", text))
    for found in sentencex.get_sentence_boundaries("en", plain):
        start = found["start_index"]
        for piece in _PIECE.finditer(text[start : found["end_index"]].rstrip()):
            yield start + piece.start(), start + piece.start() + len(piece[0].rstrip())


def find_claims(answer: str) -> list[Span]:
    claims: list[Span] = []
    titles: list[Span] = []
    # What introduces the items at each list depth; at depth 0, the text that follows.
    introductions: dict[int, str] = {}
    antecedent = ""
    for block in find_blocks(answer):
        introductions = {
            depth: text for depth, text in introductions.items() if depth <= block.depth + (not block.depth)
        }
        for index, (start, end) in enumerate(_pieces(answer, block)):
            whole_row = _is_short_row(block)
            statement = without_markup(block.cells if whole_row else answer[start:end])
            if not any(map(str.isalnum, statement)) or (holds_no_claim(statement) and not whole_row):
                continue
            if only_introduces(statement) or (block.kind == "heading" and _is_title(statement)):
                titles.append(Span(start, end, statement))
                introductions[block.depth + 1] = antecedent = statement.rstrip(":") + ":"
                continue
            opens_item = index == 0 and (block.depth > 0 or block.kind == "row")
            leans = refers_back(statement) or len(statement.split()) < 4
            lead = introductions.get(max(block.depth, 1), "") if opens_item else antecedent if leans else ""
            claims.append(Span(start, end, statement, _shortened(lead)))
            if opens_item or not (leans and antecedent):
                antecedent = statement
            if block.kind != "row" and (statement.endswith(":") or not block.depth):
                introductions[block.depth + 1] = statement if statement.endswith(":") else ""
    # A heading with nothing under it is the answer itself.
    end = claims[-1].end if claims else 0
    return claims + [title for title in titles if title.start >= end and not title.statement.endswith(":")]


def _is_short_row(block: Block) -> bool:
    return block.kind == "row" and len(block.cells) <= _LONGEST_CLAIM


def _pieces(answer: str, block: Block) -> list[tuple[int, int]]:
    if _is_short_row(block):
        return [(block.start, block.end)]
    return [
        (block.start + start, block.start + end) for start, end in sentences(answer[block.start : block.end])
    ]


def _is_title(heading: str) -> bool:
    return len(heading.split()) < 8 and not (heading.endswith((".", "!")) or _ASSERTS.match(heading))


def _shortened(lead: str) -> str:
    words = lead.split()
    if len(words) <= _LEAD_WORDS:
        return lead
    # A lead-in says most at its end, and a sentence names its subject at its start.
    return (
        " ".join(words[-_LEAD_WORDS:])
        if lead.endswith(":")
        else " ".join(words[:_LEAD_WORDS]).rstrip(",") + "..."
    )
