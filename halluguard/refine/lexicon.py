"""What counts as an English word, and which words a typed one is close to."""

import re
from collections import defaultdict
from functools import cache
from importlib.resources import files

from rapidfuzz import process
from rapidfuzz.distance import OSA
from spellchecker import SpellChecker

_BOOK_WORDS = "frequency_dictionary_en_82_765.txt"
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
        lines = (files("symspellpy") / _BOOK_WORDS).read_text(encoding="utf-8-sig").splitlines()
        self._counts = {word: int(count) for word, count in map(str.split, lines)}
        for word, count in SpellChecker().word_frequency.items():
            if word in self._counts or not word.endswith("'s"):
                self._counts[word] = max(self.count(word), count * _SUBTITLE_SCALE)
        self._by_length: dict[int, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for word in self._counts:
            letters = word.replace("'", "")
            keys, words = self._by_length[len(letters)]
            keys.append(letters)
            words.append(word)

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
        found = []
        for length in range(len(letters) - distance, len(letters) + distance + 1):
            keys, words = self._by_length.get(length, ([], []))
            matches = process.extract(letters, keys, scorer=OSA.distance, score_cutoff=distance, limit=None)
            found += [words[index] for _, _, index in matches]
        return [word for word in found if word != typed]


@cache
def english() -> Lexicon:
    return Lexicon()
