import datetime

import pytest

from halluguard import InputError
from halluguard.detect.evidence import WINDOW_BYTES
from halluguard.detect.passages import as_passages
from halluguard.detect.plan import MAX_ANSWER_CHARACTERS, Planner
from halluguard.detect.words import find_words

BRIDGE = "The Orla bridge opened in 1962. It is 410 m long."


def tasks(answer, **row):
    return Planner().plan({"answer": answer, **row}).tasks


@pytest.mark.parametrize("blank", [None, "", [""], [" \n", None], {}, float("nan")])
def test_blank_context_is_no_context(blank):
    assert [task.basis for task in tasks("The fee is $9.", context=blank)] == ["knowledge"]


def test_context_is_the_whole_truth_and_sources_are_not():
    answer = "The bridge opened in 1988. Water freezes at zero degrees Celsius."
    assert [task.basis for task in tasks(answer, context=BRIDGE, samples=["Yes."])] == ["context", "context"]
    assert [task.basis for task in tasks(answer, sources=[BRIDGE])] == ["context", "knowledge"]
    assert [task.basis for task in tasks(answer, sources=[BRIDGE], samples=["Yes."])] == [
        "context",
        "samples",
    ]


def test_a_bare_answer_is_tied_to_sources_by_its_question():
    assert tasks("1988", question="When did the bridge open?", sources=[BRIDGE])[0].basis == "context"


def test_each_claim_of_a_long_context_gets_its_own_passage():
    passages = [
        f"Locker {number} belongs to member {7000 + number}. " + "It is kept tidy. " * 30
        for number in range(60)
    ]
    planned = tasks(" ".join(f"Locker {number} is in use." for number in range(60)), context=passages)
    assert all(f"member {7000 + number}." in task.window.text for number, task in enumerate(planned))
    assert max(task.window.size for task in planned) <= WINDOW_BYTES


def test_a_row_of_a_long_table_is_read_under_its_header():
    table = "| Part | Price |\n|---|---|\n" + "".join(f"| bolt {n} | {n + 5000} |\n" for n in range(900))
    text = tasks("Bolt 850 costs 12.", context=table)[0].window.text
    assert text.index("| Part | Price |") < text.index("| bolt 850 | 5850 |")


def test_samples_that_disagree_are_read_too():
    samples = ["She was born in 1981."] * 7 + ["She was born in 1950."]
    assert tasks("She was born in 1950.", samples=samples)[0].window.text.count("1981") == 5


def test_evidence_in_another_language_is_an_obstacle():
    task = tasks(
        "The bridge opened in 1962.", context="Die Brücke wurde im Jahr 1962 für den Verkehr eröffnet."
    )[0]
    assert task.obstacle == "the evidence is not in English"


def test_json_becomes_lines():
    data = {
        "shopName": "Ola",
        "open": True,
        "opened": datetime.date(2020, 5, 1),
        "stock": [{"pen": 2, "ink": None}],
    }
    assert as_passages([data, '{"price": 9.50}', "[1] is a note"]) == [
        "shop Name: Ola; open: yes; opened: 2020-05-01\nstock: pen: 2; ink: unknown",
        "price: 9.50",
        "[1] is a note",
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [("three kilometres", "3 km"), ("1,200.50", "1200.5"), ("twenty-first", "21st"), ("doesn't", "not")],
)
def test_spellings_of_one_value_meet(one, other):
    assert [word.term for word in find_words(one)] == [word.term for word in find_words(other)]


def test_bad_input_is_refused():
    loop = []
    loop.append(loop)
    for row, message in [
        ({"answer": "x" * (MAX_ANSWER_CHARACTERS + 1)}, "limit is 500,000"),
        ({"answer": "Tin melts.\n" * 5001}, "limit is 5,000"),
        ({"answer": "> " * 300 + "Tin melts."}, "nests"),
        ({"answer": "Yes.", "context": loop}, "nested"),
        ({"answer": "Yes.", "context": [object()]}, "type object"),
        ({"text": "Yes."}, "'answer'"),
    ]:
        with pytest.raises(InputError, match=message):
            Planner().plan(row)
