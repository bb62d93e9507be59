"""Cut a text into chunks at its spaces, and say what the word lists know about each."""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rapidfuzz.distance import OSA

from halluguard.refine.alternatives import alternatives, doubts
from halluguard.refine.jargon import JARGON, TERMS
from halluguard.refine.lexicon import english

CLUES = 15
_CHUNK = re.compile(r"\S+")
_CORE = re.compile(r"[^\W_](?:.*[^\W_])?")
_PLAIN = re.compile(r"[a-z][a-z']{0,29}")


class Chunk(NamedTuple):
    start: int
    word_end: int
    word: str
    """The chunk without the marks around it, and without a final "'s"."""
    mark: str
    """Its last character, if that is no part of the word."""

    @property
    def key(self) -> str:
        return self.word.lower().replace("’", "'")


def chunks_of(text: str) -> list[Chunk]:
    chunks = []
    for chunk in _CHUNK.finditer(text):
        core = _CORE.search(text, *chunk.span()) or chunk
        word = re.sub(r"(?<=\w{4})['’]s$", "", core[0])
        mark = chunk[0][-1] if core.end() < chunk.end() else ""
        chunks.append(Chunk(chunk.start(), core.start() + len(word), word, mark))
    return chunks


def neighbours(chunks: Sequence[Chunk], at: int) -> tuple[str, str]:
    """Return the words before and after a chunk, unless a mark stands between."""
    before = chunks[at - 1].key if at and not chunks[at - 1].mark else ""
    return before, chunks[at + 1].key if at + 1 < len(chunks) and not chunks[at].mark else ""


def clues_of(chunks: Sequence[Chunk]) -> list[list[float]]:
    """Return `CLUES` numbers for each chunk."""
    rows = []
    for at, chunk in enumerate(chunks):
        word, key, (before, after) = chunk.word, chunk.key, neighbours(chunks, at)
        plain = bool(_PLAIN.fullmatch(key))
        rivals = doubts(before, key, after).values() if plain else []
        cases = [word.islower(), word.istitle(), word.isupper()]
        flags = [
            plain,
            key in english(),
            key in JARGON or key in TERMS,
            at == 0,
            bool(rivals),
            not any(cases),
        ]
        flags += [*cases, *(chunk.mark == mark for mark in ",.?")]
        sizes = [math.log1p(english().count(key)) / 10, min(len(word), 15) / 5, max([-8, *rivals]) / 4]
        rows.append([*map(float, flags), *sizes])
    return rows


def aligned(typed: Sequence[Chunk], meant: Sequence[Chunk]) -> dict[int, Chunk]:
    """Pair each typed chunk with the one that it stands for, where that is the same word or a near one."""
    old, new = ([chunk.key for chunk in chunks] for chunks in (typed, meant))
    pairs = {}
    for _, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        for at in range(start, end):
            near = (place for place in range(first, last) if _is_near(typed[at].key, meant[place].key))
            if (place := next(near, None)) is not None:
                pairs[at], first = meant[place], place + 1
    return pairs


def _is_near(typed: str, meant: str) -> bool:
    return OSA.distance(typed, meant) <= max(1, len(meant) // 2) or bool(
        _PLAIN.fullmatch(meant) and typed in alternatives(meant)
    )
