"""How unlikely it is that someone who meant one word typed another."""

from functools import lru_cache
from itertools import product

from rapidfuzz.distance import OSA

# Costs are in nats, the unit of the model's log-probabilities.
LIKELY_SLIP = 2.0
UNLIKELY_SLIP = 4.0
FIRST_LETTER = 1.0
APOSTROPHE = 1.0
# Most names and rare terms are two slips from some word, so a second slip needs much more evidence.
SECOND_SLIP = 3.0

_KEYS = {
    key: (row, column + row / 2)
    for row, keys in enumerate(["qwertyuiop", "asdfghjkl", "zxcvbnm"])
    for column, key in enumerate(keys)
}
NEIGHBOURS = {
    (a, b)
    for a, b in product(_KEYS, _KEYS)
    if all(abs(x - y) <= 1 for x, y in zip(_KEYS[a], _KEYS[b], strict=True))
}
_SOUND_ALIKE = {pair for group in ("aeiouy", "ck", "cs", "sz", "gj", "mn") for pair in product(group, group)}


def slip_cost(typed: str, meant: str) -> float:
    """An edit distance in which swaps, dropped or doubled letters and near keys or sounds come cheap."""
    apostrophe = ("'" in typed) != ("'" in meant)
    typed, meant = typed.replace("'", ""), meant.replace("'", "")
    surcharges = FIRST_LETTER * (typed[0] != meant[0]) + SECOND_SLIP * (OSA.distance(typed, meant) > 1)
    return _slips("", typed, meant) + surcharges + APOSTROPHE * apostrophe


def least_slip_cost(typed: str, meant: str) -> float:
    """A bound on `slip_cost` that takes a fraction of its time."""
    slips = OSA.distance(typed.replace("'", ""), meant.replace("'", ""))
    return LIKELY_SLIP * slips + SECOND_SLIP * (slips > 1)


@lru_cache(maxsize=8192)
def _slips(last_key: str, typed: str, meant: str) -> float:
    """The cheapest way to type the rest of a word as `typed`, after `last_key`."""
    if typed == meant:
        return 0.0
    key, wanted = typed[:1], meant[:1]
    if key == wanted:
        return _slips(key, typed[1:], meant[1:])
    costs = []
    if wanted:
        costs.append(LIKELY_SLIP + _slips(last_key, typed, meant[1:]))
    if key:
        likely = key in ("e", last_key, typed[1:2])
        costs.append((LIKELY_SLIP if likely else UNLIKELY_SLIP) + _slips(key, typed[1:], meant))
    if key and wanted:
        likely = (key, wanted) in NEIGHBOURS or (key, wanted) in _SOUND_ALIKE
        costs.append((LIKELY_SLIP if likely else UNLIKELY_SLIP) + _slips(key, typed[1:], meant[1:]))
        if typed[:2] == meant[1:2] + wanted:
            costs.append(LIKELY_SLIP + _slips(wanted, typed[2:], meant[2:]))
    return min(costs)
