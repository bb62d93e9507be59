"""Tell English from other languages, in text that may be short or mostly names."""

import re
from functools import cache
from typing import Any

_LETTERS = re.compile(r"[^\W\d_]+")
_LATIN = re.compile(r"[A-Za-zÀ-ɏḀ-ỿ]")
_SAMPLE_CHARACTERS = 2000
# No "of", "for", "has" or "have": Dutch, Danish and Spanish have them too.
_ENGLISH_MARKERS = frozenset(
    "the and with that this which what were are from you it they their been how who when".split()
)
_NAME_PARTICLES = frozenset("al bin da de del della der di dos du la le van von".split())


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def is_foreign(text: str) -> bool:
    """True where the text is clearly not English. Names and numbers alone are not foreign."""
    words = _LETTERS.findall(text[:_SAMPLE_CHARACTERS])
    letters = "".join(words)
    if len(_LATIN.findall(letters)) < 0.6 * len(letters):
        return True
    ordinary = [word for word in words if word.islower() and word not in _NAME_PARTICLES]
    if not ordinary or sum(word.lower() in _ENGLISH_MARKERS for word in words) > 0.08 * len(words):
        return False
    chances = dict(_identifier().rank(" ".join(words)))
    return bool(chances["en"] < 0.05 * max(chances.values()))
