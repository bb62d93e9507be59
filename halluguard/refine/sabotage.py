"""The three stages of damage in the MPR paper, for training and for evaluation."""

import random
import re
import string
from collections.abc import Sequence

from halluguard.errors import InputError
from halluguard.refine.confusions import AGREEMENTS, HOMOPHONES, INFLECTIONS
from halluguard.refine.slips import NEIGHBOURS

STAGES = (0, 1, 2, 3)

# Words that touch a digit or a symbol are left out, so that sums keep their answers.
_WORD = re.compile(r"(?<![\w'’./\\@$-])([A-Za-z]+(?:'(?!s\b)[a-z]+)?)(?![\w/\\@-]|\.\w)")
_MARK = re.compile(r"[,.?!;]+(?=\s|$)")
_DROPPED_MARKS = 0.7
_LOWERED_WORDS = 0.6
_SCRAMBLED_WORDS = 0.12
_WORDS_A_TYPO = 7
_WORDS_A_TERM = 12
_SOUNDS = {"b": "vp", "c": "ks", "d": "t", "f": "v", "g": "j", "k": "c", "m": "n", "n": "m", "p": "b"}
_SOUNDS |= {"s": "z", "t": "d", "v": "bf", "a": "eo", "e": "ai", "i": "ey", "o": "au", "u": "o", "y": "i"}


def sabotage(text: str, stage: int, seed: int = 0) -> str:
    """Damage `text`. Each stage adds to the very damage that the stage before it does with the same seed.

    0 changes nothing. 1 drops punctuation and upsets capitals. 2 adds misspellings, real words in the wrong
    place and faults of grammar. 3 also alters key terms: acronyms, then names, then the longest words.
    """
    if stage not in STAGES:
        raise InputError(f"There is no sabotage stage {stage!r}: use 0, 1, 2 or 3.")
    if stage == 0:
        return text
    # Words stand at the odd places, between the text that separates them.
    parts = _WORD.split(text)
    words = parts[1::2]
    marks, typos, terms = (random.Random(f"{seed} {step} {text!a}") for step in STAGES[1:])
    key_terms = _key_terms(parts, terms)
    damaged = _upset_capitals(words, marks)
    if stage >= 2:
        for at in _typo_places(words, key_terms, typos):
            damaged[at] = cased_like(damaged[at], _mistake(words[at].lower(), typos))
    if stage >= 3:
        for at in key_terms:
            damaged[at] = cased_like(damaged[at], mangle(words[at].lower(), terms))
    parts[1::2] = damaged
    for at in range(1, len(parts), 2):
        if not parts[at]:
            parts[at + 1] = parts[at + 1].removeprefix(" ")
    return _MARK.sub(lambda mark: "" if marks.random() < _DROPPED_MARKS else mark[0], "".join(parts))


def mistype(word: str, draw: random.Random) -> str:
    """Drop, double, add, replace or swap a letter of a lower-case word of two letters or more."""
    while True:
        at = draw.randrange(len(word))
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        near = draw.choice(_near_keys(letter) if draw.random() < 0.7 else string.ascii_lowercase)
        slips = [tail, letter * 2 + tail, letter + near + tail, near + tail, tail[:1] + letter + tail[1:]]
        if (typed := head + draw.choice(slips)) != word:
            return typed


def mangle(term: str, draw: random.Random) -> str:
    """Replace one letter by one that sounds like it or lies beside it: "bert" to "vert", "gan" to "gam"."""
    at = draw.choice([at for at, letter in enumerate(term) if letter.isalpha()])
    letters = _SOUNDS.get(term[at], "") * 3 + _near_keys(term[at])
    return term[:at] + draw.choice(letters) + term[at + 1 :]


def _near_keys(letter: str) -> str:
    return (
        "".join(key for key in string.ascii_lowercase if key != letter and (letter, key) in NEIGHBOURS) or "e"
    )


def _key_terms(parts: Sequence[str], draw: random.Random) -> list[int]:
    words = parts[1::2]

    def weight(at: int) -> tuple[bool, bool, float]:
        opens = at == 0 or bool(re.search(r"[.?!]\s+$|\n", parts[2 * at]))
        return words[at].isupper(), words[at][0].isupper() and not opens, len(words[at]) + draw.random()

    places = [at for at, word in enumerate(words) if len(word) > 2]
    return sorted(places, key=weight, reverse=True)[: 1 + len(words) // _WORDS_A_TERM]


def _upset_capitals(words: Sequence[str], draw: random.Random) -> list[str]:
    def upset(word: str) -> str:
        if draw.random() < _SCRAMBLED_WORDS:
            at = draw.randrange(len(word))
            return word[:at].lower() + word[at].swapcase() + word[at + 1 :]
        return word.lower() if draw.random() < _LOWERED_WORDS else word

    damaged = [upset(word) for word in words]
    if words and damaged == list(words):
        damaged[0] = words[0][0].swapcase() + words[0][1:]
    return damaged


def _typo_places(words: Sequence[str], key_terms: Sequence[int], draw: random.Random) -> list[int]:
    long_enough = [at for at, word in enumerate(words) if len(word) > 2 or word.lower() in AGREEMENTS]
    places = [at for at in long_enough if at not in key_terms] or long_enough
    return draw.sample(places, min(len(places), 1 + len(words) // _WORDS_A_TYPO))


def _mistake(word: str, draw: random.Random) -> str:
    grammar = [*AGREEMENTS.get(word, []), *INFLECTIONS.get(word, [])]
    if word in ("a", "an", "the"):
        grammar.append("")
    elif stem := re.fullmatch(r"(\w{3,}[^\Wsiu])s|(\w{4,})ed", word):
        grammar.append(stem[1] or stem[2])
    if grammar and (len(word) < 3 or draw.random() < 0.35):
        return draw.choice(grammar)
    if word in HOMOPHONES and draw.random() < 0.35:
        return draw.choice(HOMOPHONES[word])
    return mistype(word, draw)


def cased_like(model: str, word: str) -> str:
    if len(model) > 1 and model.isupper():
        return word.upper()
    return "".join(
        letter.upper() if model[at : at + 1].isupper() else letter for at, letter in enumerate(word)
    )
