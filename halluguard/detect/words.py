"""Reduce words to terms, so that "three kilometres" meets "3 km"."""

import re
import threading
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import Stemmer
from text_to_num import alpha2digit

Kind = Literal["number", "name", "negation", "function", "content"]

_WORD = re.compile(
    r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?(?:(?:st|nd|rd|th)\b)?"
    r"|(?i:(?:twen|thir|for|fif|six|seven|eigh|nine)ty-[a-z]+)|[^\W\d_]+(?:['’][a-z]+)?|[%$€£]"
)
_CLAUSE_BREAK = re.compile(r"[,;()|\n]|[.!?](?:\s|$)")
_NEGATIONS = frozenset(
    "not no never none nor neither cannot without nobody nothing nowhere non except".split()
)
_FUNCTION_WORDS = frozenset(
    """a an the and or but if so as of in on at to for from by with into onto about than then that
    this these those is are was were be been being am do does did has have had will would shall should
    can could may might must i you he she it we they me him her us them my your his its our their there here
    who whom whose which what when where while how also just very s yes""".split()
)
_MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_SAME = {name[:3]: name for name in _MONTHS + _WEEKDAYS if name != "sunday"} | {
    short: long
    for long, shorts in {
        "meter": "m metre metres", "kilometer": "km kilometre kilometres", "feet": "ft foot",
        "centimeter": "cm centimetre centimetres", "millimeter": "mm millimetre millimetres",
        "gram": "g", "kilogram": "kg kilo kilos", "milligram": "mg", "pound": "£ lb lbs gbp",
        "liter": "l litre litres", "milliliter": "ml millilitre millilitres", "percent": "% cent",
        "hour": "h hr hrs", "minute": "min mins", "dollar": "$ usd", "euro": "€ eur",
    }.items()
    for short in shorts.split()
}  # fmt: skip
_NEIGHBOURS = 4
_FARTHEST_NEIGHBOUR = 12
_stemmers = threading.local()


class Word(NamedTuple):
    start: int
    end: int
    term: str
    kind: Kind
    negated: bool
    """Whether a negation governs its clause, from before it or from just behind."""
    alias: str
    """Another term for it: "5" for the 17 of 17:00, "march" for the 03 of a date."""

    @property
    def carries_meaning(self) -> bool:
        return self.kind not in ("function", "negation")


def find_words(text: str) -> list[Word]:
    words: list[Word] = []
    negated = False
    for match in _WORD.finditer(text):
        start, end = match.span()
        term, kind = _term(match[0])
        if words and (_CLAUSE_BREAK.search(text, words[-1].end, start) or term == "but"):
            negated = False
        if kind == "negation":
            negated = True
            if words and words[-1].end >= start - 2 and ":" in text[words[-1].end : start]:
                words[-1] = words[-1]._replace(negated=True)  # "parking: no"
        words.append(Word(start, end, term, kind, negated, _alias(text, start, end, term)))
    return words


def meaningful_terms(text: str) -> set[str]:
    return {word.term for word in find_words(text) if word.carries_meaning}


def companies(words: Sequence[Word]) -> list[dict[str, float]]:
    """For each word, the meaningful terms around it, the nearer weighing more."""
    meaningful = [place for place, word in enumerate(words) if word.carries_meaning]
    found = []
    for place, word in enumerate(words):
        company: dict[str, float] = {}
        before = bisect_left(meaningful, place)
        after = before + word.carries_meaning
        for side in (
            meaningful[max(before - _NEIGHBOURS, 0) : before][::-1],
            meaningful[after : after + _NEIGHBOURS],
        ):
            for distance, other in enumerate(side, 1):
                term = words[other].term
                if abs(other - place) <= _FARTHEST_NEIGHBOUR and company.get(term, 0) < 1 / distance:
                    company[term] = 1 / distance
        found.append(company)
    return found


@lru_cache(maxsize=65536)
def _term(word: str) -> tuple[str, Kind]:
    lower = word.lower().replace("’", "'")
    if lower in _NEGATIONS or lower.endswith("n't"):
        return "not", "negation"
    lower = lower.partition("'")[0]
    if lower in _FUNCTION_WORDS and word != "May":
        return lower, "function"
    digits = re.fullmatch(
        r"0*(\d+)(\.\d*[1-9])?[.0]*(?:st|nd|rd|th)?", alpha2digit(lower.replace(",", ""), "en", 0)
    )
    if digits:
        return digits[1] + (digits[2] or ""), "number"
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    return _stemmers.english.stemWord(_SAME.get(lower, lower)), "name" if word[0].isupper() else "content"


def _alias(text: str, start: int, end: int, term: str) -> str:
    if not (term.isdecimal() and len(term) <= 2):
        return term
    if text[end : end + 1] == ":" and 12 < int(term) < 24:
        return str(int(term) - 12)
    if 1 <= int(term) <= 12 and re.fullmatch(r"\d{4}-\d\d-", text[max(start - 5, 0) : end + 1]):
        return _term(_MONTHS[int(term) - 1].title())[0]
    return term
