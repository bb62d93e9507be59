"""Tell a question or an instruction by its first words."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import OSA

from halluguard.refine.lexicon import english

_WH_SUBJECTS = frozenset("what which who whom whose how".split())
_WH_ADVERBS = frozenset("when where why".split())
# The second kind also starts orders, names and nouns: "do the sums", "will smith", "can opener".
_ASKING_VERBS = frozenset("is are was were does did has should would could shall".split())
_TWO_FACED_VERBS = frozenset("am do have had can will may might must".split())
VERBS = _ASKING_VERBS | _TWO_FACED_VERBS
_PRONOUNS = frozenset("i you we they he she".split())
_SUBJECTS = _PRONOUNS | frozenset("there anyone someone anybody somebody".split())
_INSTRUCTIONS = frozenset(
    """please act add analyse analyze answer brainstorm build calculate categorise categorize change check
    choose classify compare complete compose convert create decide define describe design determine draft
    estimate evaluate explain extract find fix generate give help identify imagine implement list make name
    outline pick plan predict prove provide rank rate read recommend reply respond review show solve sort
    suggest summarise summarize teach tell use write""".split()
)
_DEGREES = frozenset(
    "many much long often old far big tall high large fast deep well good come about".split()
)
_QUESTION_WORDS = _WH_SUBJECTS | _WH_ADVERBS | VERBS
_WH_STATEMENT = re.compile(r"\w+ an? |how (?:it|this|that) |what follows is |which is (?:why|what|how) ")
# Chat drops the subject ("does not work", "did that already"), and "should you need" means "if".
_VERB_STATEMENT = re.compile(
    r"\w+ (?:not|be|been|have|to|still|also|just|already|like|love|prefer|rather|work|seem)\b"
    r"|(?:was|were) (?:thinking|wondering|hoping|trying|looking|going|planning)\b"
    r"|did (?:it|that|this) (?:already|too|again|before|yesterday)\b"
    r"|should (?:you|anyone) (?:need|have any|wish)\b"
)
_LETTERS = re.compile(r"[a-z]+(?:['’][a-z]+)?|\d+")


def first_words(text: str) -> list[str]:
    """Return the first few words in lower case, reading a mistyped opener as the one that it is close to."""
    words = _LETTERS.findall(text[:60].lower())
    if words and len(words[0]) > 2 and words[0] not in english():
        close = (
            word for word in sorted(_QUESTION_WORDS | _INSTRUCTIONS) if OSA.distance(word, words[0]) == 1
        )
        words[0] = next(close, words[0])
    return words


def is_instruction(words: Sequence[str]) -> bool:
    return len(words) > 1 and words[0] in _INSTRUCTIONS


def is_question(words: Sequence[str]) -> bool:
    if len(words) < 3:
        return False
    first, second = (_without_not(word) for word in words[:2])
    if re.fullmatch(r"(wh(at|o|en|ere|y)|how)['’](s|re|d)", first):
        return True
    if first in _WH_SUBJECTS:
        return second not in _PRONOUNS and not _WH_STATEMENT.match(" ".join(words))
    if first in _WH_ADVERBS:
        return second in VERBS or second == "to"
    if first in _ASKING_VERBS:
        return not _VERB_STATEMENT.match(" ".join([first, *words[1:]]))
    return first in _TWO_FACED_VERBS and second in _SUBJECTS


def is_full_question(words: Sequence[str]) -> bool:
    """False also for "how to fold a shirt" and "how bread rises", which lack a question's verb."""
    if not is_question(words) or words[1] == "to":
        return False
    return words[0] != "how" or _without_not(words[1]) in VERBS | _DEGREES


def _without_not(word: str) -> str:
    stem = re.sub(r"n['’]t$", "", word)
    return {"ca": "can", "wo": "will"}.get(stem, stem)
