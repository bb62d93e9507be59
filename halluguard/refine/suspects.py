"""Decide which words are worth the model's opinion, and what each may have been meant as."""

import math
import re
from enum import Enum, auto
from typing import NamedTuple

from rapidfuzz.distance import OSA

from halluguard.refine.alternatives import MIX_UP, alternatives, alters_sense, doubts
from halluguard.refine.capitals import is_scrambled
from halluguard.refine.draft import Request
from halluguard.refine.glossary import Glossary
from halluguard.refine.jargon import JARGON, TERMS
from halluguard.refine.lexicon import COMMON_COUNT, RARE_COUNT, english
from halluguard.refine.sentences import Word
from halluguard.refine.slips import slip_cost
from halluguard.refine.spellings import (
    SHORT_WORD,
    SHORTLIST_NATS,
    known_terms,
    reach,
    shortlist,
    typo_repairs,
)

# What an unknown word is granted for being, perhaps, a name typed without its capital, and what
# each letter beyond a short word takes off that.
NAME_BENEFIT = 2.0
LETTER_COST = 1.0
# An option wins only if the model prefers it to the typed word by more than its cost, in nats.
TYPO_COST = 4.0
# The longer a word, the less likely it is to lie one slip from a listed one by chance.
DISCOUNT_A_LETTER = 0.75
REAL_WORD_COST = 5.0
MIX_UP_COST = 3.5
# One thing or several is for the writer to say.
NUMBER_COST = 3.0
# Most short names and acronyms lie one slip from some obscure word.
OBSCURE_COST = 3.0
NAME_COST = 3.0
# Careful text has few typos, so there a short unknown word is likelier to be meant.
CAREFUL_COST = 3.0
# A word that the pasted text or the conversation uses is far likelier than the model can know.
NEARBY_DISCOUNT = 4.0

_MOST_REAL_WORDS = 3
# How much better than a real word another must fit between its neighbours to be worth a model pass.
_DOUBT_IN_CAREFUL_TEXT = -0.5
_PLAIN_DOUBT = 1.5
# A word of this length is seldom near a listed one by chance.
_TELLING_LENGTH = 7
_WRONG_ARTICLE = re.compile(r"a (?!eu|one|once)[aeio][a-z]{3}|an [b-df-gj-np-tv-z][a-z]{2}")


class Kind(Enum):
    TYPO = auto()
    REAL_WORD = auto()
    NAME = auto()
    CASE = auto()


class Option(NamedTuple):
    text: str
    cost: float
    is_private: bool = False
    """It comes from the user's glossary or text, so the model may never have seen it."""
    keeps_word: bool = False
    """It only argues for the typed word: if it wins, nothing changes."""


class Suspect(NamedTuple):
    request: Request
    word: Word
    kind: Kind
    options: list[Option]

    @property
    def guess(self) -> str:
        """What stands in for the word while its neighbours are judged."""
        first = next(option.text for option in self.options if not option.keeps_word)
        is_likely = self.kind == Kind.TYPO and OSA.distance(self.word.key, first.lower()) == 1
        return first if is_likely else self.word.text


def kind_of(request: Request, word: Word) -> Kind | None:
    """Return what sort of mistake the word could be, if any."""
    text, is_listed = word.text, word.key in english()
    if text in JARGON or (word.key in TERMS and not text.islower() and (text.isupper() or not is_listed)):
        return None
    is_ordinary = text.islower() or is_scrambled(text)
    if is_listed and (is_ordinary or (text.istitle() and (request.hasty or request.opens_sentence(word)))):
        return Kind.REAL_WORD if len(text) > 1 or text == "a" else None
    if len(text) < 3:
        return Kind.TYPO if text.islower() and len(text) == 2 else None
    if is_ordinary:
        return Kind.TYPO
    return Kind.NAME if text.isupper() or not is_listed else None


def is_doubtful(request: Request, word: Word, glossary: Glossary) -> bool:
    """Judge by the word lists alone whether the word is worth a model pass."""
    if kind_of(request, word) != Kind.REAL_WORD:
        return suspect(request, word, glossary) is not None
    doubt = max(_rivals(request, word).values(), default=-math.inf)
    return doubt > _DOUBT_IN_CAREFUL_TEXT or bool(_WRONG_ARTICLE.match(request.prompt, word.start))


def is_plain_from_the_lists(request: Request, word: Word) -> bool:
    """True for mistakes that the classifier tends to read through, and that the word lists point at."""
    if word.text.isupper():
        return len(word.text) > 2 and bool(known_terms(word.key))
    if word.key not in english():
        return word.text.islower() and len(word.key) >= _TELLING_LENGTH
    costs = alternatives(word.key)
    return bool(_WRONG_ARTICLE.match(request.prompt, word.start)) or any(
        doubt > _PLAIN_DOUBT and costs[meant] == MIX_UP for meant, doubt in _rivals(request, word).items()
    )


def suspect(request: Request, word: Word, glossary: Glossary, proposed: str | None = None) -> Suspect | None:
    """List what the word may have been meant as. `proposed` is the adapter's word, in place of the lists'."""
    kind, typed = kind_of(request, word), word.key
    if kind is None or (english().count(typed) < 5 * COMMON_COUNT and request.surroundings.uses(typed)):
        return None
    terms = [] if typed in english() else glossary.near(typed, reach(typed) if kind == Kind.TYPO else 1)
    if any(term.lower() == typed for term in terms):
        return None
    is_likely_meant = kind == Kind.TYPO and request.is_careful and len(typed) < _TELLING_LENGTH

    def cost(meant: str) -> float:
        # A lost space or apostrophe seldom makes a name.
        return _cost(kind, typed, meant) + CAREFUL_COST * (is_likely_meant and meant.isalpha())

    if proposed:
        options = [Option(proposed, cost(proposed))] if _is_near(request, word, proposed) else []
    else:
        options = [Option(term, _cost(kind, typed, term), is_private=True) for term in terms]
        options += _nearby(request, word, kind)
        options += [Option(meant, cost(meant)) for meant in _listed(request, word, kind)]
    distinct = {option.text.lower(): option for option in reversed(options)}
    options = [option for option in options if distinct[option.text.lower()] is option]
    return Suspect(request, word, kind, _as_a_name(request, word, kind) + options) if options else None


def _listed(request: Request, word: Word, kind: Kind) -> list[str]:
    typed = word.key
    if kind == Kind.REAL_WORD:
        rivals = _rivals(request, word)
        best = sorted(rivals, key=lambda meant: -rivals[meant])[:_MOST_REAL_WORDS]
        return [meant for meant in best if rivals[meant] >= rivals[best[0]] - SHORTLIST_NATS]
    if kind == Kind.TYPO:
        if not word.text.islower():
            return shortlist(typed, english().near(typed, 1))
        return [*typo_repairs(typed), *(known_terms(typed)[:1] if len(typed) >= SHORT_WORD else [])]
    if word.text.isupper() and len(typed) <= SHORT_WORD + 1:
        return known_terms(typed)
    # Beside another unlisted name, it is a name that no list holds, whatever else the prompt gets wrong.
    if any(other.key not in english() or not request.hasty for other in _names_beside(request, word)):
        return known_terms(typed)
    # A sentence's first word may be a name, so only a common word can replace it.
    floor = COMMON_COUNT if request.opens_sentence(word) and not request.hasty else 0
    near = [meant for meant in english().near(typed, 1) if english().count(meant) >= floor]
    return [*known_terms(typed), *shortlist(typed, near)[:_MOST_REAL_WORDS]]


def _nearby(request: Request, word: Word, kind: Kind) -> list[Option]:
    typed = word.key
    if len(typed) < 3 or english().count(typed) >= COMMON_COUNT:
        return []
    return [
        Option(meant, _cost(kind, typed, meant) - NEARBY_DISCOUNT)
        for meant in request.surroundings.near(typed, reach(typed) if kind == Kind.TYPO else 1)
        if english().count(meant.lower()) < 5 * COMMON_COUNT and not alters_sense(typed, meant.lower())
        if typed.removesuffix("s") != meant.lower().removesuffix("s")
        # A pasted text has typos too.
        if not meant.islower() or meant in english() or not english().near(meant, 1)
    ]


def _as_a_name(request: Request, word: Word, kind: Kind) -> list[Option]:
    """Against a near word, a name or acronym has its best chance in the case that most people give it."""
    if kind != Kind.TYPO or not word.text.islower() or request.opens_sentence(word):
        return []
    forms = [word.text.capitalize()]
    if word.key in TERMS or (request.hasty and len(word.key) <= SHORT_WORD):
        forms.append(TERMS.get(word.key, word.text.upper()))
    cost = -NAME_BENEFIT + LETTER_COST * max(0, len(word.key) - SHORT_WORD)
    return [Option(form, cost, keeps_word=True) for form in dict.fromkeys(forms)]


def _names_beside(request: Request, word: Word) -> list[Word]:
    beside = (other for other in request.words if word.start - other.end == 1 or other.start - word.end == 1)
    names = (other for other in beside if other.text.istitle())
    return [name for name in names if not (request.opens_sentence(name) and name.key in english())]


def _is_near(request: Request, word: Word, meant: str) -> bool:
    if (
        is_scrambled(word.text)
        or not meant.replace("'", "").isalpha()
        or alters_sense(word.key, meant.lower())
    ):
        return False
    if word.key in english():
        return word.text.islower() and meant.lower() in alternatives(word.key)
    may_rename = request.hasty and all(name.key in english() for name in _names_beside(request, word))
    slips = reach(word.key) + 1 if word.text.islower() else int(may_rename)
    return OSA.distance(word.key, meant.lower()) <= slips


def _rivals(request: Request, word: Word) -> dict[str, float]:
    before, after = request.neighbours(word)
    return doubts(before, word.key, after)


def _cost(kind: Kind, typed: str, meant: str) -> float:
    meant = meant.lower()
    if kind == Kind.REAL_WORD:
        slip = alternatives(typed).get(meant) or slip_cost(typed, meant)
        changes_number = typed.removesuffix("s") == meant.removesuffix("s")
        return MIX_UP_COST if slip == MIX_UP else REAL_WORD_COST + slip + NUMBER_COST * changes_number
    extra_letters = max(0, len(typed) - SHORT_WORD) if OSA.distance(typed, meant) == 1 else 0
    cost = max(0.0, TYPO_COST - DISCOUNT_A_LETTER * extra_letters) + slip_cost(typed, meant)
    is_obscure = len(typed) <= SHORT_WORD + 1 and 0 < english().count(meant) < RARE_COUNT // 10
    return cost + OBSCURE_COST * is_obscure + NAME_COST * (kind == Kind.NAME)
