import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from halluguard import InputError
from halluguard.refine.sabotage import sabotage

QUESTION = "If a team trains BERT for 1,200.5 hours, what does the whole run cost in Lisbon?"


def words(text):
    return re.findall(r"[\w']+", text.lower())


@pytest.mark.parametrize("seed", range(20))
def test_each_stage_adds_its_own_kind_of_damage(seed):
    clean, marks, typos, terms = (sabotage(QUESTION, stage, seed) for stage in range(4))
    assert clean == QUESTION != marks
    assert words(marks) == words(QUESTION) != words(typos)
    assert "bert" in words(typos) and "bert" not in words(terms)
    assert sum(one != other for one, other in zip(words(typos), words(terms), strict=True)) == 2
    assert "1,200.5" in terms


def test_a_seed_gives_the_same_damage_in_another_process_without_torch():
    code = (
        "import sys; from halluguard.refine.sabotage import sabotage;"
        f"print(sabotage({QUESTION!r}, 3, 7), 'torch' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed == f"{sabotage(QUESTION, 3, 7)} False\n"
    assert sabotage(QUESTION, 3, 7) != sabotage(QUESTION, 3, 8)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text(alphabet="aAnthe I's 12.,?\né\ud800"), st.integers(1, 3))
def test_any_text_keeps_its_digits(text, stage):
    assert re.findall(r"\d", sabotage(text, stage)) == re.findall(r"\d", text)


def test_an_unknown_stage_is_refused():
    with pytest.raises(InputError, match="0, 1, 2 or 3"):
        sabotage(QUESTION, 4)
