import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.detect.test_plan import BRIDGE, tasks

FILLER = [f"Volunteers planted {count} shrubs along footpath {count + 1} that spring." for count in range(60)]


def among_filler(text, joint="\n"):
    return joint.join(["Notes on the valley.", *FILLER[:30], text, *FILLER[30:]])


def read_for(answer, context):
    return tasks(answer, context=context)[0].excerpt.text


def test_short_evidence_is_read_whole():
    context = " ".join([BRIDGE, *FILLER[:12]])
    assert read_for("The bridge is 940 m long.", context) == context


def test_a_short_answer_reads_a_small_part_of_a_document():
    context = among_filler(BRIDGE)
    [task] = tasks("The Orla bridge is 940 m long.", context=context)
    assert BRIDGE in task.excerpt.text
    assert task.excerpt.size < len(context) / 3 < task.window.size


def test_all_claims_share_one_excerpt_that_serves_each():
    planned = tasks("The bridge opened in 1988. Footpath 51 got 20 shrubs.", context=among_filler(BRIDGE))
    [excerpt] = {task.excerpt for task in planned}
    assert "opened in 1962" in excerpt.text
    assert FILLER[50] in excerpt.text


@pytest.mark.parametrize(
    "other",
    [
        "A ferry crosses at Tay. It is 940 m long.",
        "A ferry crosses at Tay.\nShe is old.\nIt is 940 m long.",
        "A ferry crosses at Tay. Nobody minds. The crossing is 940 m long.",
        "## A ferry crosses at Tay\nBuilt: 1990\nOwner: the county\nLength: 940 m",
    ],
)
def test_a_value_is_never_read_without_what_it_belongs_to(other):
    context = among_filler("\n".join(["The Orla bridge opened in 1962.", *FILLER[:3], other]))
    text = read_for("The Orla bridge is 940 m long.", context)
    assert len(text) < len(context) / 2
    assert text.index("Orla bridge") < text.index("A ferry crosses at Tay") < text.index("940 m")


def test_a_value_that_shares_no_word_with_the_claim_is_found_behind_its_subject():
    context = among_filler("Starter plan\nMonthly: nine euros")
    assert "nine euros" in read_for("The Starter plan costs $20.", context)


def test_a_gap_inside_a_paragraph_breaks_the_line():
    assert "\nThe Orla bridge" in read_for("The Orla bridge is old.", among_filler(BRIDGE, " "))


def test_a_long_chain_of_pronouns_is_not_followed_to_its_start():
    context = "".join(f"It is checked. Valve {number} is open.\n" for number in range(3000))
    text = read_for("Valve 2900 is shut.", context)
    assert "Valve 2900 is open." in text
    assert len(text) < 2000


def test_samples_are_read_whole():
    [task] = tasks("The bridge is long.", samples=[among_filler(BRIDGE)])
    assert task.excerpt is task.window


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.sampled_from([*FILLER, BRIDGE, "It is.", "# Paths", "| a | b |", "\n"]), max_size=150))
def test_an_excerpt_keeps_the_order_and_is_never_larger(pieces):
    [task] = tasks("It has 7 shrubs.", context=" ".join([BRIDGE, *pieces]))
    places = [sentence.place for sentence in task.excerpt.sentences]
    assert places == sorted(set(places)) != []
    assert task.excerpt.size <= task.window.size
