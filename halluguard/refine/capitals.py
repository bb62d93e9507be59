"""Stage 1: the case of each word."""

import re

from halluguard.refine.draft import Request
from halluguard.refine.edits import capitalised
from halluguard.refine.jargon import JARGON, TERMS
from halluguard.refine.lexicon import COMMON_COUNT, RARE_COUNT, english
from halluguard.refine.sentences import Word

_LIKELY_A_NAME = 0.4
_SURE_OF_A_NAME = 0.8
_SURE_OF_NO_NAME = 0.9
_NAME_WITH_HUMPS = re.compile(r"(?:[A-Z][a-z]+){2,}")
_HUMPS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def is_scrambled(typed: str) -> bool:
    """True for "caPital", false for "URLs" and for words run together, as in "userName" or "McCarthy"."""
    if len(typed) < 2 or typed[1:].islower() or typed.removesuffix("s").isupper() or typed.lower() in TERMS:
        return False
    if len(typed) == 2:
        return english().count(typed.lower()) > 100 * COMMON_COUNT
    if _NAME_WITH_HUMPS.fullmatch(typed) and english().count(typed.lower()) < COMMON_COUNT:
        return False
    humps = _HUMPS.findall(typed.removeprefix("i").removeprefix("e") if typed[1].isupper() else typed)
    return not all(len(hump) > 2 and english().count(hump.lower()) >= RARE_COUNT for hump in humps)


def recased(request: Request, word: Word, spelling: str) -> str:
    """Return a word of hasty text in the case that the classifier is sure of."""
    tag, key = request.tag(word), spelling.lower().replace("’", "'")
    if tag is None or key in JARGON:
        return spelling
    lower, capital, upper = tag.cases
    is_listed = key in english()
    if is_scrambled(spelling) and is_listed:
        return spelling.capitalize() if capital > lower or word in request.names else spelling.lower()
    if request.opens_sentence(word) or len(key) < 2:
        return spelling
    if spelling.islower() and capital + upper > (
        _LIKELY_A_NAME if word in request.names else _SURE_OF_A_NAME
    ):
        if key in TERMS and (upper > capital or not is_listed):
            return TERMS[key]
        # An unknown word may as well be an identifier, whose case matters.
        return capitalised(spelling) if is_listed else request.surroundings.written(key) or spelling
    is_stray = spelling.istitle() and lower > _SURE_OF_NO_NAME and english().count(key) >= COMMON_COUNT
    return spelling.lower() if is_stray else spelling
