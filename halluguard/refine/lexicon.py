"""What counts as an English word, and which words a typed one is close to."""

import gzip
import json
import math
import re
import string
from collections import defaultdict
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

RARE_COUNT = 10_000_000
COMMON_COUNT = 20_000_000

_BOOK_WORDS = "frequency_dictionary_en_82_765.txt"
_SPOKEN_WORDS = "resources/en.json.gz"
_WORD_PAIRS = "frequency_bigramdictionary_en_243_342.txt"
# The list of pairs counts each occurrence 64 times, and leaves out the pairs below a count.
_PAIR_SCALE = 64
_RAREST_PAIR = 100_000
_ALL_WORDS = 6e11
_UNLISTED_COUNT = 3_000
_UNLISTED_PAIR_SHARE = 0.3
# The median ratio of a word's count in the first list to its count in the second.
_SUBTITLE_SCALE = 700
# Endings that British spelling adds to more words than any list holds.
_TO_AMERICAN = [
    (re.compile(r"(?<=\w{3}[iy])s(?=e[drs]?$|ers$|ing$|ation|abl)"), "z"),
    (re.compile(r"(?<=\w{3})our(?=s?$|ed$|ing|ers?$|ful|less|ite|abl|ation)"), "or"),
    (re.compile(r"(?<=\w{3}[ae])ll(?=ed$|ing$|ers?$)"), "l"),
]


class Lexicon:
    """Two curated lists: SymSpell's is British and bookish, pyspellchecker's is American and spoken."""

    def __init__(self) -> None:
        # The lists are read as files: their packages' own loaders take longer than a clean prompt does.
        cells = (files("symspellpy") / _BOOK_WORDS).read_text(encoding="utf-8-sig").split()
        books = dict(zip(cells[::2], map(int, cells[1::2]), strict=True))
        spoken = json.loads(gzip.decompress((files("spellchecker") / _SPOKEN_WORDS).read_bytes()))
        self._counts: dict[str, int] = books | {
            word: count * _SUBTITLE_SCALE
            for word, count in spoken.items()
            if count * _SUBTITLE_SCALE > books.get(word, 0) and (word in books or not word.endswith("'s"))
        }
        self._contractions = {word.replace("'", ""): word for word in self._counts if "'" in word}

    def count(self, word: str) -> int:
        return self._counts.get(word, 0)

    def __contains__(self, word: str) -> bool:
        """True for a lower-case word in American or British spelling."""
        return word in self._counts or any(
            pattern.sub(replacement, word) in self._counts for pattern, replacement in _TO_AMERICAN
        )

    def near(self, typed: str, distance: int) -> list[str]:
        """Return the other words within `distance` slips. Apostrophes do not count."""
        letters = typed.replace("'", "")
        found: list[str] = []
        if distance == 1:
            spellings = _within_one_slip(letters)
            for spelling in sorted(self._counts.keys() & spellings | self._contractions.keys() & spellings):
                found += filter(self.count, [spelling, self._contractions.get(spelling, "")])
        else:
            for length in range(len(letters) - distance, len(letters) + distance + 1):
                if shelf := self._by_length.get(length):
                    found += shelf.near(letters, distance)
        return [word for word in found if word != typed]

    def fit(self, before: str, word: str, after: str) -> float:
        """Return roughly the log-probability of `word` between two words, either of which may be empty."""
        return math.log(self._chance(before, word) * (self._chance(word, after) if after else 1))

    def _chance(self, first: str, second: str) -> float:
        alone = max(self.count(second), _UNLISTED_COUNT) / _ALL_WORDS
        if not self.count(first) or "'" in first + second:
            return alone
        if listed := self._pairs.get(f"{first} {second}"):
            return min(1.0, int(listed) / _PAIR_SCALE / self.count(first))
        return _UNLISTED_PAIR_SHARE * min(alone, _RAREST_PAIR / self.count(first))

    @cached_property
    def _by_length(self) -> dict[int, "_Shelf"]:
        by_length = defaultdict(list)
        for word in self._counts:
            by_length[len(word) - word.count("'")].append(word)
        return {length: _Shelf(words) for length, words in by_length.items()}

    @cached_property
    def _pairs(self) -> dict[str, str]:
        lines = (files("symspellpy") / _WORD_PAIRS).read_text(encoding="utf-8-sig").splitlines()
        return dict(line.rsplit(" ", 1) for line in lines)


class _Shelf:
    """Words with the same number of letters."""

    def __init__(self, words: list[str]) -> None:
        keys = [word.replace("'", "") for word in words]
        self._words, self._keys, self._letter_sets = words, np.array(keys, dtype=object), _letter_sets(keys)

    def near(self, letters: str, distance: int) -> list[str]:
        # A slip brings in one letter at most and drops one, which rules out most words without a comparison.
        typed, listed = _letter_sets([letters]), self._letter_sets
        differing = np.maximum(np.bitwise_count(listed & ~typed), np.bitwise_count(typed & ~listed))
        places = np.flatnonzero(differing <= distance)
        keys = self._keys[places].tolist()
        matches = process.extract(letters, keys, scorer=OSA.distance, score_cutoff=distance, limit=None)
        return [self._words[places[index]] for _, _, index in matches]


def _letter_sets(words: list[str]) -> NDArray[np.uint32]:
    """For words of one length, a bit for each letter that a word holds."""
    codes = np.array(words).view(np.uint32).reshape(len(words), -1)
    letter_sets: NDArray[np.uint32] = np.bitwise_or.reduce(1 << codes % 32, axis=1)
    return letter_sets


def _within_one_slip(letters: str) -> set[str]:
    spellings = set()
    for cut in range(len(letters) + 1):
        head, tail = letters[:cut], letters[cut:]
        spellings |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        spellings |= {head + letter + rest for letter in string.ascii_lowercase for rest in (tail, tail[1:])}
    return spellings


@cache
def english() -> Lexicon:
    return Lexicon()
