"""Find the prose in a markdown answer: paragraphs, list items, headings and table rows, with offsets."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

from halluguard.errors import InputError

_MAX_NESTING = 200
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "maxNesting": _MAX_NESTING}).enable("table")
# Models indent prose more often than code, and only the block structure is needed.
_MARKDOWN.disable(["code", "reference", "lheading", "inline"])

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_TAGS = r"think|thinking|reasoning|thought"
_REASONING = re.compile(
    rf"\A\s*<({_TAGS})>.*?(?:</\1>|\Z)|^[ \t]*<({_TAGS})>(?:(?!<\2>).)*?</\2>|\A(?:(?!<think>).)*?^</think>",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_NUMBERED = re.compile(r"(?<![^\r\n])[ \t]*(\d+)[.)](?=\s)")
_BOLD_LINE = re.compile(r"\*\*[^*]+\*\*")
_MARKERS = re.compile(r"(?:\s*(?:[>•◦▪]|(?:[-*+]|#{1,6}|\d{1,3}[.)])(?=\s+\S)))*\s*")


class Block(NamedTuple):
    start: int
    end: int
    kind: Literal["text", "heading", "row"]
    depth: int
    """How many lists the block stands in."""
    cells: str = ""
    """A table row, each cell behind its column's name."""


def find_blocks(answer: str) -> Iterator[Block]:
    text = _REASONING.sub(lambda match: re.sub(r"[^\r\n]", " ", match[0]), answer)
    numbered = list(_NUMBERED.finditer(text))
    if len(numbered) == 1 and numbered[0][1] != "1":
        # A lone "42." is an answer, not the number of a list item.
        text = _NUMBERED.sub(lambda match: "x" * len(match[0]), text)
    breaks = list(_LINE_BREAK.finditer(text))
    lines = list(zip([0, *(m.end() for m in breaks)], [*(m.start() for m in breaks), len(text)], strict=True))
    tokens = _MARKDOWN.parse(text)
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):  # The parser drops what lies deeper.
        raise InputError(f"The answer nests lists or quotes {_MAX_NESTING // 2} deep or more: flatten it.")
    depth = 0
    columns: list[str] = []
    cells: list[str] = []
    row = (0, 0)
    for previous, token in zip([None, *tokens], tokens, strict=False):
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type == "table_open":
            columns = []
        elif token.type == "tr_open" and token.map:
            cells, row = [], lines[token.map[0]]
        elif token.type == "tr_close" and not columns:
            columns = cells
        elif token.type == "tr_close":
            named = (
                f"{name}: {cell}" if name else cell
                for name, cell in zip(columns, cells, strict=False)
                if cell
            )
            yield Block(*_trimmed(text, *row), "row", depth, ", ".join(named))
        elif token.type == "inline" and previous and previous.type in ("th_open", "td_open"):
            cells.append(token.content)
        elif token.type == "inline" and previous and token.map:
            for start, end in _unwrapped(text, lines[token.map[0] : token.map[1]]):
                heads = previous.type == "heading_open" or (
                    not depth and _BOLD_LINE.fullmatch(text, start, end)
                )
                yield Block(start, end, "heading" if heads else "text", depth)
        if (
            token.type == "list_item_close"
            and previous
            and previous.type == "list_item_open"
            and previous.map
        ):
            # A bare "1962." parses as an empty list item.
            yield Block(*_trimmed(text, *lines[previous.map[0]]), "text", depth)


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    markers = _MARKERS.match(text, start, end)
    start = markers.end() if markers else start
    return start, start + len(text[start:end].rstrip())


def _unwrapped(text: str, lines: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Each line stands alone, unless it carries on a sentence that was wrapped."""
    spans: list[tuple[int, int]] = []
    for line in lines:
        start, end = _trimmed(text, *line)
        unmarked = not text[line[0] : start].strip()
        if spans and unmarked and start < end and _carries_on(text[slice(*spans[-1])], text[start]):
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start, end))
    return spans


def _carries_on(before: str, first_character: str) -> bool:
    last_word = before[-20:].rpartition(" ")[2]
    return not before.endswith((".", "!", "?", ":")) and (
        first_character.islower()
        or last_word in ("a", "an", "the", "of", "in", "to", "and", "by", "is", "was")
    )
