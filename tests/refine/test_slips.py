import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from halluguard.refine.slips import least_slip_cost, slip_cost

WORDS = st.from_regex(r"[abes]{1,5}('[st])?", fullmatch=True)


@pytest.mark.parametrize(("likely", "unlikely"), [("boook", "bopok"), ("boko", "bmok"), ("bppk", "bzzk")])
def test_doubled_swapped_and_near_keys_are_cheaper(likely, unlikely):
    assert slip_cost(likely, "book") < slip_cost(unlikely, "book")


@settings(derandomize=True, deadline=None)
@given(WORDS, WORDS)
def test_the_quick_bound_never_rules_out_too_much(typed, meant):
    assert least_slip_cost(typed, meant) <= slip_cost(typed, meant)
