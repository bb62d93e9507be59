"""Other words that may have been meant, judged by word counts alone. It decides who needs a model pass."""

import re
from functools import lru_cache

from halluguard.refine.confusions import AGREEMENTS, HOMOPHONES, INFLECTIONS
from halluguard.refine.lexicon import english
from halluguard.refine.slips import LIKELY_SLIP, slip_cost
from halluguard.refine.wording import NEGATIONS

_RAREST_ALTERNATIVE = 1_000_000
MIX_UP = 1.0
_NUMBERS = frozenset("one two three four five six seven eight nine ten".split())
_PERSONS = frozenset("i me my we us our you your he him his she her they them their".split())
_NEGATING_PREFIXES = ("a", "un", "in", "im", "il", "ir", "de", "non", "dis")


@lru_cache(maxsize=1024)
def doubts(before: str, typed: str, after: str) -> dict[str, float]:
    """Return by how many nats each alternative fits better between two words, less the cost of the slip."""
    fit = english().fit
    own = fit(before, typed, after)
    return {meant: fit(before, meant, after) - own - cost for meant, cost in alternatives(typed).items()}


@lru_cache(maxsize=20_000)
def alternatives(typed: str) -> dict[str, float]:
    """Return the near spellings, homophones and other forms of a lower-case word, each with its cost."""
    words = english()
    near = words.near(typed, 1)
    if typed in words:
        # The list of pairs has no contractions, so it could never speak against one.
        near = [meant for meant in near if "'" not in meant or meant.replace("'", "") == typed]
        near = [meant for meant in near if words.count(meant) >= _RAREST_ALTERNATIVE]
        forms = [f"{typed}s", f"{typed}ed", re.sub("s$|ed$", "", typed)] if len(typed) > 3 else []
        forms = [form for form in [*forms, *INFLECTIONS.get(typed, [])] if words.count(form)]
    else:
        forms = []
    costs = {meant: slip_cost(typed, meant) for meant in near} | dict.fromkeys(forms, LIKELY_SLIP)
    costs |= dict.fromkeys([*HOMOPHONES.get(typed, []), *AGREEMENTS.get(typed, [])], MIX_UP)
    return {meant: cost for meant, cost in costs.items() if meant != typed and not alters_sense(typed, meant)}


def alters_sense(typed: str, meant: str) -> bool:
    """True for swaps that no context can justify: of a negation, a number, a person or what is asked."""
    short, long = sorted((typed, meant), key=len)
    # An unlisted "unparseable" must never become "parseable". Short words seldom take these prefixes.
    if len(short) > 5 and any(prefix + short == long for prefix in _NEGATING_PREFIXES):
        return True
    if typed not in english() or typed == meant.replace("'", ""):
        return False
    pair = {typed, meant}
    return (
        _negates(typed) != _negates(meant) or typed in _NUMBERS or pair <= _PERSONS or pair == {"who", "why"}
    )


def _negates(word: str) -> bool:
    return word in NEGATIONS or word.endswith("n't")
