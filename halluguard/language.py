"""Tell English from other languages, in text that may be short or mostly names."""

import re
from functools import cache
from typing import Any

_LETTERS = re.compile(r"[^\W\d_]+")
_LATIN = re.compile(r"[A-Za-zÀ-ɏḀ-ỿ]")
_SAMPLE_CHARACTERS = 2000
_ENGLISH_MARKERS = frozenset(
    "the and of with that this which what were are have has from for you it they their been how who when".split()
)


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
    ordinary = [word for word in words if word.islower()]
    if not ordinary or sum(word.lower() in _ENGLISH_MARKERS for word in words) > 0.08 * len(words):
        return False
    chances = dict(_identifier().rank(" ".join(words)))
    return bool(chances["en"] < 0.02 * max(chances.values()))
