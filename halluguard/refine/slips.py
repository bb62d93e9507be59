"""How unlikely it is that someone who meant one word typed another."""

from functools import cache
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

    @cache
    def rest(i: int, j: int) -> float:
        if typed[i:] == meant[j:]:
            return 0.0
        key, wanted = typed[i : i + 1], meant[j : j + 1]
        if key == wanted:
            return rest(i + 1, j + 1)
        costs = []
        if wanted:
            costs.append(LIKELY_SLIP + rest(i, j + 1))
        if key:
            likely = key == "e" or key in (typed[i - 1 : i], typed[i + 1 : i + 2])
            costs.append((LIKELY_SLIP if likely else UNLIKELY_SLIP) + rest(i + 1, j))
        if key and wanted:
            likely = (key, wanted) in NEIGHBOURS or (key, wanted) in _SOUND_ALIKE
            costs.append((LIKELY_SLIP if likely else UNLIKELY_SLIP) + rest(i + 1, j + 1))
            if typed[i : i + 2] == meant[j + 1 : j + 2] + wanted:
                costs.append(LIKELY_SLIP + rest(i + 2, j + 2))
        return min(costs)

    surcharges = FIRST_LETTER * (typed[0] != meant[0]) + SECOND_SLIP * (OSA.distance(typed, meant) > 1)
    return rest(0, 0) + surcharges + APOSTROPHE * apostrophe
