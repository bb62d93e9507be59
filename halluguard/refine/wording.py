"""Compare two wordings by the words that carry their meaning."""

import re

import Stemmer

NEGATIONS = frozenset("not no never none nothing nobody neither nor without".split())
PERSONAL_PRONOUNS = frozenset("he him his she her".split())
QUESTION_WORDS = frozenset("what which who whom whose when where why how".split())
FUNCTION_WORDS = PERSONAL_PRONOUNS | frozenset(
    """hers it its they them their theirs
    a an the i me my we us our you your one this that these those there some any such so and or but if as
    of to in on at by for from with about into between during when while what which who whom whose where why
    how is are was were am be been being do does did done doing have has had having can could should would
    will shall may might must s exactly""".split()
)

_WORD = re.compile(r"\w+(?:[.+#/-]+\w+)*[+#%]*")


def words_of(text: str) -> list[str]:
    """Return the words in lower case, with "n't" as a word of its own."""
    spelt_out = re.sub(
        r"n't\b", " not", re.sub(r"\bcan't|\bcannot", "can not", text.lower().replace("’", "'"))
    )
    return _WORD.findall(spelt_out.replace("wo not", "will not"))


def stems(words: list[str]) -> set[str]:
    # A stemmer must not be shared between threads.
    return set(Stemmer.Stemmer("english", 0).stemWords(words))


def content(text: str) -> set[str]:
    """Return the stems of all but the function words. Names, numbers and negations are among them."""
    return stems([word for word in words_of(text) if word not in FUNCTION_WORDS])
