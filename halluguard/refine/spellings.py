"""The listed words and known terms that an unknown word may be a misspelling of."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from halluguard.refine.alternatives import alters_sense
from halluguard.refine.jargon import TERMS
from halluguard.refine.lexicon import COMMON_COUNT, RARE_COUNT, english
from halluguard.refine.slips import least_slip_cost, slip_cost

SHORT_WORD = 4
SHORTLIST_NATS = 4.5
_LONG_WORD = 8
_MOST_SPELLINGS = 5
# The model knows how common a word is, so the shortlist leans on the slip more than on the count.
_COUNT_WEIGHT = 0.5
_SMALL_WORDS = frozenset("a an the of to in is it at as and for you do what how".split())


def reach(typed: str) -> int:
    return 1 if len(typed) <= SHORT_WORD else 2


def known_terms(typed: str) -> list[str]:
    matches = process.extract(typed, TERMS.keys(), scorer=OSA.distance, score_cutoff=1, limit=None)
    costs = {term: slip_cost(typed, term) for term, _, _ in matches if term != typed.removesuffix("s")}
    return [TERMS[term] for term in sorted(costs, key=costs.__getitem__)[:_MOST_SPELLINGS]]


def shortlist(typed: str, candidates: Iterable[str]) -> list[str]:
    """Return the few candidates that are likeliest before the context is read, the best first."""
    commonness = {
        meant: _COUNT_WEIGHT * math.log(min(map(english().count, meant.split()))) for meant in candidates
    }
    at_most = {meant: common - least_slip_cost(typed, meant) for meant, common in commonness.items()}
    priors, floor = {}, -math.inf
    for meant in sorted(at_most, key=lambda meant: -at_most[meant]):
        if at_most[meant] >= floor and not alters_sense(typed, meant):
            priors[meant] = commonness[meant] - slip_cost(typed, meant)
            floor = max(floor, priors[meant] - SHORTLIST_NATS)
    best = sorted(priors, key=lambda meant: (-priors[meant], meant))[:_MOST_SPELLINGS]
    return [meant for meant in best if priors[meant] >= floor]


@lru_cache(maxsize=4096)
def typo_repairs(typed: str) -> Sequence[str]:
    halves = [(typed[:cut], typed[cut:]) for cut in range(1, len(typed) - 1)]
    run_together = [
        f"{left} {right}"
        for left, right in halves
        if _SMALL_WORDS & {left, right}
        and all(
            half in _SMALL_WORDS or (len(half) > 2 and english().count(half) >= COMMON_COUNT)
            for half in (left, right)
        )
    ]
    near = english().near(typed, reach(typed))
    if len(typed) == SHORT_WORD:
        near += [meant for meant in english().near(typed, 2) if sorted(meant) == sorted(typed)]
    if not near and len(typed) >= _LONG_WORD:
        near = [meant for meant in english().near(typed, 3) if english().count(meant) >= RARE_COUNT]
    return shortlist(typed, [*near, *run_together])
