"""Decide which words are worth the model's opinion, and what each may have been meant as."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import OSA

from halluguard.refine.edits import capitalised
from halluguard.refine.glossary import Glossary
from halluguard.refine.jargon import JARGON
from halluguard.refine.lexicon import english
from halluguard.refine.sentences import Sentence, Word
from halluguard.refine.slips import slip_cost

# An option wins only if the model prefers it to the typed word by more than its cost, in nats.
RECASING_COST = 1.0
TYPO_COST = 3.0
# The longer a word, the less likely it is to lie one slip from a listed one by chance.
DISCOUNT_A_LETTER = 0.75
REAL_WORD_COST = 4.0
POSSIBLE_NAME_COST = 3.0

_MOST_SPELLINGS = 5
_SHORTLIST_NATS = 4.5
# The model knows how common a word is, so the shortlist leans on the slip more than on the count.
_COUNT_WEIGHT = 0.5
_RARE_COUNT = 10_000_000
_COMMON_COUNT = 20_000_000
# How much likelier than a real word its neighbour must be, before any context, to cast doubt on it.
_DOUBT_IN_HASTY_TEXT = 0.5
_DOUBT_IN_CAREFUL_TEXT = 2.0
_SHORT_WORD = 4
_NEGATING_PREFIXES = ("a", "un", "in", "im", "il", "ir", "de", "non", "dis")
_SMALL_WORDS = frozenset("a an the of to in is it at as and for you do what how".split())
_HUMPS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Option(NamedTuple):
    text: str
    cost: float
    from_glossary: bool = False
    keeps_word: bool = False
    """It only argues for the typed word: if it wins, nothing changes."""


class Suspect(NamedTuple):
    word: Word
    options: list[Option]
    opens_sentence: bool
    guess: str
    """What stands in for the word while its neighbours are judged."""


class Suspects:
    """`is_name` says whether a lower-case word is usually written with a capital."""

    def __init__(self, glossary: Glossary, is_name: Callable[[str], bool]) -> None:
        self._glossary, self._is_name = glossary, is_name

    def find(self, sentence: Sentence, *, hasty: bool) -> Iterator[Suspect]:
        """In `hasty` text, which starts without a capital, any word may also be a name."""
        for word in sentence.words:
            if word.text in JARGON:
                continue
            opens = word.start == sentence.start
            spellings = self._spellings(word, opens, hasty)
            is_typo = bool(spellings) and word.key not in english() and word.text.islower()
            forms = self._casings(word, is_typo, may_be_name=hasty and not opens)
            # An unknown word may as well be an identifier, whose case matters.
            casings = (Option(form, RECASING_COST, keeps_word=is_typo) for form in forms)
            if options := [*casings, *spellings]:
                yield Suspect(word, options, opens, _guess(word, forms, spellings if is_typo else []))

    def _casings(self, word: Word, is_typo: bool, may_be_name: bool) -> list[str]:
        typed = word.text
        if word.key in english() and _is_scrambled(typed):
            return [typed.lower(), typed.capitalize()]
        if not (may_be_name and typed.islower() and len(typed) > 2):
            return []
        # An unknown name or acronym has the best chance against a near word in its proper case.
        if is_typo:
            return [typed.capitalize(), typed.upper()] if len(typed) <= _SHORT_WORD else [typed.capitalize()]
        return [typed.capitalize()] if self._is_name(typed) else []

    def _spellings(self, word: Word, opens: bool, hasty: bool) -> list[Option]:
        typed, lower = word.key, word.text.islower()
        if len(typed) < 3 and typed != "im":
            return []
        caution = 0.0 if lower else POSSIBLE_NAME_COST
        # Any other capital marks a name, which only the glossary may repair.
        may_be_ordinary = lower or (opens and word.text == word.text.capitalize())
        if typed in english():
            doubt = _DOUBT_IN_HASTY_TEXT if hasty else _DOUBT_IN_CAREFUL_TEXT
            repairs = _real_word_repairs(typed, doubt) if may_be_ordinary else []
            return [
                Option(self._written(word, meant), REAL_WORD_COST + slip_cost(typed, meant))
                for meant in repairs
            ]
        terms = self._glossary.near(typed, _reach(typed) if lower else 1)
        if any(term.lower() == typed for term in terms):
            return []
        repairs = _typo_repairs(typed) if lower else self._opener_repairs(typed) if may_be_ordinary else []
        return [
            *(Option(term, caution + _typo_cost(typed, term.lower()), from_glossary=True) for term in terms),
            *(Option(self._written(word, meant), caution + _typo_cost(typed, meant)) for meant in repairs),
        ]

    def _opener_repairs(self, typed: str) -> list[str]:
        """A sentence's first word may be a name, so only a common word one slip away can replace it."""
        common = [meant for meant in english().near(typed, 1) if english().count(meant) >= _COMMON_COUNT]
        return [meant for meant in _shortlist(typed, common) if not self._is_name(meant)]

    def _written(self, word: Word, meant: str) -> str:
        text = capitalised(meant) if word.text[0].isupper() or self._is_name(meant) else meant
        return text.replace("'", "’") if "’" in word.text else text


def _typo_cost(typed: str, meant: str) -> float:
    extra_letters = max(0, len(typed) - _SHORT_WORD) if OSA.distance(typed, meant) == 1 else 0
    return max(0.0, TYPO_COST - DISCOUNT_A_LETTER * extra_letters) + slip_cost(typed, meant)


def _guess(word: Word, casings: Sequence[str], spellings: Sequence[Option]) -> str:
    if not spellings:
        return casings[0] if casings else word.text
    return spellings[0].text if OSA.distance(word.key, spellings[0].text.lower()) == 1 else word.text


def _reach(typed: str) -> int:
    return 1 if len(typed) <= _SHORT_WORD else 2


def _is_scrambled(typed: str) -> bool:
    """True for "caPital", false for "URLs" and for words run together, as in "userName" or "iPhone"."""
    if len(typed) < 3 or typed[1:].islower() or typed.removesuffix("s").isupper():
        return False
    humps = _HUMPS.findall(typed.removeprefix("i").removeprefix("e") if typed[1].isupper() else typed)
    return not all(len(hump) > 1 and english().count(hump.lower()) >= _RARE_COUNT for hump in humps)


def _prior(typed: str, meant: str) -> float:
    return _COUNT_WEIGHT * math.log(min(map(english().count, meant.split()))) - slip_cost(typed, meant)


def _shortlist(typed: str, candidates: Sequence[str]) -> list[str]:
    priors = {meant: _prior(typed, meant) for meant in candidates if not _reverses(typed, meant)}
    best = sorted(priors, key=lambda meant: (-priors[meant], meant))[:_MOST_SPELLINGS]
    return [meant for meant in best if priors[meant] >= priors[best[0]] - _SHORTLIST_NATS]


def _reverses(typed: str, meant: str) -> bool:
    """An unlisted "unparseable" must never become "parseable". Short words seldom take these prefixes."""
    short, long = sorted((typed, meant), key=len)
    return len(short) > 5 and any(prefix + short == long for prefix in _NEGATING_PREFIXES)


def _typo_repairs(typed: str) -> list[str]:
    halves = [(typed[:cut], typed[cut:]) for cut in range(1, len(typed) - 1)]
    run_together = [
        f"{left} {right}"
        for left, right in halves
        if _SMALL_WORDS & {left, right}
        and all(
            half in _SMALL_WORDS or (len(half) > 2 and english().count(half) >= _COMMON_COUNT)
            for half in (left, right)
        )
    ]
    return _shortlist(typed, [*english().near(typed, _reach(typed)), *run_together])


def _real_word_repairs(typed: str, doubt: float) -> list[str]:
    """Only a rare word beside a far more common one is doubted: "wat" for "what", "cant" for "can't"."""
    if not 0 < english().count(typed) < _RARE_COUNT:
        return []
    floor = _prior(typed, typed) + doubt
    likely = [
        meant
        for meant in english().near(typed, 1)
        if meant.replace("'", "") == typed
        or (_prior(typed, meant) > floor and meant not in (typed.removesuffix("s"), f"{typed}s"))
    ]
    return _shortlist(typed, likely)[:2]
