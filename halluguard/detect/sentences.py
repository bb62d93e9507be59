"""Cut evidence into sentences, and join some of them again for the model to read."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from halluguard.detect.claims import refers_back, sentences
from halluguard.detect.words import Word, companies, find_words

_LONGEST_ROW = 700
_LONGEST_SETTING = 8
# Marked as one, or a few words that hold no value and end no sentence.
_HEADING = re.compile(r"#+ .{1,100}|\*\*[^*]{1,100}\*\*|.{1,100}:|[^\W\d][^\d:;.!?]{0,60}")


@dataclass(frozen=True, eq=False)
class Sentence:
    passage: int
    place: int
    """Among the sentences of its passage."""
    text: str
    opens_line: bool
    table_header: str
    leans_on: "Sentence | None" = field(repr=False)
    """What says whom it speaks of: a pronoun's antecedent, or what opens its line, section or passage."""

    @cached_property
    def words(self) -> list[Word]:
        return find_words(self.text)

    @cached_property
    def companies(self) -> list[dict[str, float]]:
        return companies(self.words)

    @cached_property
    def terms(self) -> frozenset[str]:
        words = [*self.words, *find_words(self.table_header)] if self.table_header else self.words
        return frozenset(term for word in words for term in (word.term, word.alias))

    @cached_property
    def with_setting(self) -> tuple["Sentence", ...]:
        """Itself, and what it leans on. Where each line opens with a pronoun, that has no end."""
        chain = [self]
        while chain[-1].leans_on and len(chain) <= _LONGEST_SETTING:
            chain.append(chain[-1].leans_on)
        return tuple(chain)


@dataclass(frozen=True, eq=False)
class Window:
    """Sentences that are read together, in their first order."""

    sentences: tuple[Sentence, ...]

    @cached_property
    def text(self) -> str:
        text = header = ""
        for previous, sentence in zip((None, *self.sentences), self.sentences, strict=False):
            if previous:
                text += _separator(previous, sentence)
            if sentence.table_header not in ("", header):
                text += f"{sentence.table_header}\n"
            header = sentence.table_header or sentence.text
            text += sentence.text
        return text

    @cached_property
    def size(self) -> int:
        return size_of(self.text) + 2

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset().union(*(sentence.terms for sentence in self.sentences))

    @cached_property
    def places(self) -> dict[str, list[tuple[Sentence, int]]]:
        """Where each term occurs."""
        places = defaultdict(list)
        for sentence in self.sentences:
            for index, word in enumerate(sentence.words):
                for term in {word.term, word.alias}:
                    places[term].append((sentence, index))
        return dict(places)


def size_of(text: str) -> int:
    """In UTF-8 bytes, which bound the tokens; English runs to about four a token."""
    return len(text.encode(errors="replace"))


def find_sentences(passage: int, text: str) -> Iterator[Sentence]:
    antecedent: Sentence | None = None
    first = heading = opener = antecedent
    for place, (own, opens_line, is_heading, table_header) in enumerate(_pieces(text)):
        is_pronominal = not is_heading and refers_back(own)
        setting = first if is_heading else heading or first
        leans_on = antecedent if is_pronominal else setting if opens_line else opener
        sentence = Sentence(passage, place, own, opens_line, table_header, leans_on)
        first = first or sentence
        heading = sentence if is_heading else heading
        antecedent = antecedent if is_pronominal and antecedent else sentence
        if opens_line:
            opener = antecedent
        yield sentence


def _pieces(text: str) -> Iterator[tuple[str, bool, bool, str]]:
    """Each sentence or row, whether it opens a line, whether it is a heading, and its table's header."""
    header = ""
    for line in filter(None, map(str.strip, text.splitlines())):
        if not line.startswith("|") or len(line) > _LONGEST_ROW:
            header, is_heading = "", bool(_HEADING.fullmatch(line))
            for start, end in sentences(line):
                yield line[start:end], start == 0, is_heading and end == len(line), ""
        elif any(map(str.isalnum, line)):
            yield line, True, False, header
            header = header or line


def _separator(previous: Sentence, sentence: Sentence) -> str:
    if previous.passage != sentence.passage:
        return "\n\n"
    return "\n" if sentence.opens_line or sentence.place > previous.place + 1 else " "
