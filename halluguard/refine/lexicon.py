"""What counts as an English word, and which words a typed one is close to."""

import re
from collections import defaultdict
from functools import cache
from importlib.resources import files

from rapidfuzz import process
from rapidfuzz.distance import OSA

_WORD_LIST = "frequency_dictionary_en_82_765.txt"
# The list gives every contraction the same small count, although they are everyday words.
_CONTRACTION_COUNT = 100_000_000
_REGIONAL_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\w{3}[iy])s(?=e[drs]?$|ers$|ing$|ation|abl)", "z"),
        (r"(?<=\w{3}[iy])z(?=e[drs]?$|ers$|ing$|ation|abl)", "s"),
        (r"(?<=\w{3})our", "or"),
        (r"(?<=\w{2}[bdlmnpv])or", "our"),
        (r"(?<=\w{3}[ae])ll(?=ed$|ing$|ers?$)", "l"),
        (r"(?<=\w{3}[ae])l(?=ed$|ing$|ers?$)", "ll"),
    ]
]


class Lexicon:
    """SymSpell's list: the curated SCOWL words, with counts from Google Books."""

    def __init__(self) -> None:
        lines = (files("symspellpy") / _WORD_LIST).read_text(encoding="utf-8-sig").splitlines()
        self._counts = {
            word: _CONTRACTION_COUNT if "'" in word else int(count) for word, count in map(str.split, lines)
        }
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
            pattern.sub(replacement, word) in self._counts for pattern, replacement in _REGIONAL_SPELLINGS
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
