"""Decide which words are worth the model's opinion, and what each may have been meant as."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from halluguard.refine.edits import capitalised
from halluguard.refine.glossary import Glossary
from halluguard.refine.lexicon import english
from halluguard.refine.sentences import Sentence, Word
from halluguard.refine.slips import slip_cost

# An option wins only if the model prefers it to the typed word by more than its cost, in nats.
RECASING_COST = 2.0
TYPO_COST = 1.0
REAL_WORD_COST = 4.0
POSSIBLE_NAME_COST = 3.0

_MOST_SPELLINGS = 4
_SHORTLIST_NATS = 5.0
_RARE_COUNT = 10_000_000
_COMMON_COUNT = 20_000_000
_REAL_WORD_NATS = 2.0
_NEGATING_PREFIXES = ("a", "un", "in", "im", "il", "ir", "de", "non", "dis")
_SMALL_WORDS = frozenset("a an the of to in is it at as and for you do what how".split())
_HUMPS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Option(NamedTuple):
    text: str
    cost: float
    from_glossary: bool = False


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
        """In `hasty` text, which starts without a capital, real words and lower-case names are doubted too."""
        for word in sentence.words:
            opens = word.start == sentence.start
            spellings = self._spellings(word, opens, hasty)
            options = [*self._casings(word, opens, hasty), *spellings]
            if options:
                is_plain_typo = spellings and word.key not in english() and word.text.islower()
                yield Suspect(word, options, opens, spellings[0].text if is_plain_typo else word.text)

    def _casings(self, word: Word, opens: bool, hasty: bool) -> list[Option]:
        typed, known = word.text, word.key in english()
        forms = []
        if known and _is_scrambled(typed):
            forms = [typed.lower()] if opens else [typed.lower(), typed.capitalize()]
        elif hasty and not opens and typed.islower() and len(typed) > 2 and self._is_name(typed):
            forms = [typed.capitalize()]
        return [Option(form, RECASING_COST) for form in forms]

    def _spellings(self, word: Word, opens: bool, hasty: bool) -> list[Option]:
        typed, lower = word.key, word.text.islower()
        if len(typed) < 3 and typed != "im":
            return []
        if typed in english():
            return self._written(word, _real_word_repairs(typed), REAL_WORD_COST) if hasty and lower else []
        terms = self._glossary.near(typed, _reach(typed) if lower else 1)
        if any(term.lower() == typed for term in terms):
            return []
        cost = TYPO_COST if lower else TYPO_COST + POSSIBLE_NAME_COST
        options = [Option(term, cost + slip_cost(typed, term.lower()), from_glossary=True) for term in terms]
        if lower:
            return options + self._written(word, _typo_repairs(typed), cost)
        if opens and word.text.istitle():
            common = [meant for meant in english().near(typed, 1) if english().count(meant) >= _COMMON_COUNT]
            ordinary = [meant for meant in _shortlist(typed, common) if not self._is_name(meant)]
            return options + self._written(word, ordinary, cost)
        return options

    def _written(self, word: Word, repairs: Sequence[str], cost: float) -> list[Option]:
        options = []
        for meant in repairs:
            text = capitalised(meant) if word.text[0].isupper() or self._is_name(meant) else meant
            options.append(
                Option(
                    text.replace("'", "’") if "’" in word.text else text, cost + slip_cost(word.key, meant)
                )
            )
        return options


def _reach(typed: str) -> int:
    return 1 if len(typed) < 5 else 2


def _is_scrambled(typed: str) -> bool:
    """True for "caPital", false for "URLs" and for words run together, as in "userName" or "iPhone"."""
    if len(typed) < 3 or typed[1:].islower() or typed.removesuffix("s").isupper():
        return False
    humps = _HUMPS.findall(typed)
    return not all(len(hump) > 1 and english().count(hump.lower()) >= _RARE_COUNT for hump in humps[1:])


def _prior(typed: str, meant: str) -> float:
    return math.log(min(map(english().count, meant.split()))) - slip_cost(typed, meant)


def _shortlist(typed: str, candidates: Sequence[str]) -> list[str]:
    priors = {meant: _prior(typed, meant) for meant in candidates if not _reverses(typed, meant)}
    best = sorted(priors, key=lambda meant: (-priors[meant], meant))[:_MOST_SPELLINGS]
    return [meant for meant in best if priors[meant] >= priors[best[0]] - _SHORTLIST_NATS]


def _reverses(typed: str, meant: str) -> bool:
    return any(prefix + meant == typed for prefix in _NEGATING_PREFIXES) or f"un{typed}" == meant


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


def _real_word_repairs(typed: str) -> list[str]:
    """Only a rare word beside a far more common one is doubted: "wat" for "what", "cant" for "can't"."""
    count = english().count(typed)
    if not 0 < count < _RARE_COUNT:
        return []
    near = [
        meant for meant in english().near(typed, 1) if meant not in (typed.removesuffix("s"), f"{typed}s")
    ]
    likely = [meant for meant in near if _prior(typed, meant) > math.log(count) + _REAL_WORD_NATS]
    return _shortlist(typed, likely)[:2]
