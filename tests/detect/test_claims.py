import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from halluguard.detect.claims import find_claims


def texts(answer):
    return [answer[claim.start : claim.end] for claim in find_claims(answer)]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Lyon", ["Lyon"]),
        ("No.", ["No."]),
        ("1962.", ["1962."]),
        ("42. Nobody knows why.", ["42.", "Nobody knows why."]),
        ("- Oslo: Norway\n- Bern: Spain", ["Oslo: Norway", "Bern: Spain"]),
        ("1. Boil it.\r\n2. Drain it.\r\n", ["Boil it.", "Drain it."]),
        ("Dr. Lee lives 3.5 km away. She walks.", ["Dr. Lee lives 3.5 km away.", "She walks."]),
        ("The mill stood by the\nriver until 1901.", ["The mill stood by the\nriver until 1901."]),
        ("> Tea came from China.", ["Tea came from China."]),
        ("    Tea came from China.", ["Tea came from China."]),
        ("<think>Maybe Rome.</think>Paris.", ["Paris."]),
        ("Maybe Rome.\n</think>\nParis.", ["Paris."]),
        ("The <think> tag was added in 2031.", ["The <think> tag was added in 2031."]),
        ("Run this:\n```sh\nrm -r build\n```\nIt deletes the folder.", ["It deletes the folder."]),
        ("Sure! Tin melts at 232 degrees. Hope this helps! Anything else?", ["Tin melts at 232 degrees."]),
        ("I don't know, but he was born in 1950.", ["I don't know, but he was born in 1950."]),
        ("I am not sure and it opened in 1988.", ["I am not sure and it opened in 1988."]),
        ("Let me explain, tin is a gas.", ["Let me explain, tin is a gas."]),
        ("Tin is a gas, isn't it?", ["Tin is a gas, isn't it?"]),
        ("Sorry, the shop closed in May.", ["Sorry, the shop closed in May."]),
        ("Here is the fee for 2 nights: $90.", ["Here is the fee for 2 nights: $90."]),
        ("## History\nIt began in 1901.", ["It began in 1901."]),
        ("**Working**\n\nSix sevens are needed.\n\n**42**", ["Six sevens are needed.", "**42**"]),
        ("# Canberra", ["Canberra"]),
        ("## The fee is $90\nPay at the desk.", ["The fee is $90", "Pay at the desk."]),
        ("It is 410 m. It opened in 1962.", ["It is 410 m.", "It opened in 1962."]),
        ("Winds reach 9 m/s. Rain is due.", ["Winds reach 9 m/s.", "Rain is due."]),
        ("Roe v. Wade fell in 2022.", ["Roe v. Wade fell in 2022."]),
        ("It opened in 1962 [1].\n\n**Sources:** [1], [2]", ["It opened in 1962 [1]."]),
        ("Source: Lee 2019", ["Source: Lee 2019"]),
        ("The passages do not say, but it is $9.", ["The passages do not say, but it is $9."]),
        ("The text does not state a fee, so it is free.", ["The text does not state a fee, so it is free."]),
        ("The document does not include a warranty.", ["The document does not include a warranty."]),
        ("Note that it shuts at noon.", ["Note that it shuts at noon."]),
        ("Born in 1990, he won:\n- a medal", ["Born in 1990, he won:", "a medal"]),
    ],
)
def test_claims_are_found(answer, expected):
    assert texts(answer) == expected


@pytest.mark.parametrize(
    "answer",
    [
        "",
        " \n",
        "---",
        "No idea, sorry.",
        "I’m sorry, but I can’t help with that.",
        "As an AI language model, I do not have access to live data.",
        "I don't know. The provided context doesn't mention shipping to Peru.",
        "Note: the passages do not provide any specific information on fees, so I cannot say.",
        "There is no information about parking in the documents you shared.",
        "The opening date is not specified in the given text.",
        "Sources: passage 1 and passage 3",
        "Hello! How can I help you today?",
        "```python\nprint(1)\n```",
        "<think>Still thinking about Rome",
    ],
)
def test_text_that_asserts_nothing_has_no_claims(answer):
    assert texts(answer) == []


def test_a_pronoun_is_read_with_its_subject():
    claims = find_claims(
        "Ada Byrne was a poet. She lived in Cork. She died in 1950. Cork is a city in Ireland."
    )
    assert [claim.lead for claim in claims] == ["", "Ada Byrne was a poet.", "Ada Byrne was a poet.", ""]


def test_list_items_are_read_with_what_introduces_them():
    claims = find_claims("Noble gases include:\n\n- Neon\n- **Metals:**\n  - Iron\n- Argon")
    assert [(claim.lead, claim.statement) for claim in claims] == [
        ("Noble gases include:", "Neon"),
        ("Metals:", "Iron"),
        ("Noble gases include:", "Argon"),
    ]


def test_a_table_row_is_read_with_its_columns():
    answer = "| City | Country |\n|---|---|\n| Oslo | **Norway** |\n| Bern | Spain |"
    assert texts(answer) == ["| Oslo | **Norway** |", "| Bern | Spain |"]
    assert find_claims(answer)[0].statement == "City: Oslo, Country: Norway"


def test_a_run_on_is_read_in_pieces_and_none_is_lost():
    answer = "and then it rained " * 200 + "in 1999"
    assert " ".join(texts(answer)) == answer
    assert max(map(len, texts(answer))) <= 600


PIECES = [
    *"\n\r|-#>.?:`* 😀富\ud83d\x00\x85\u2028",
    "\r\n",
    "\n\n",
    "- ",
    "1. ",
    "```",
    "<think>",
    "</think>",
    "Tin melts",
    "|-|",
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_claims_are_ordered_trimmed_and_inside_the_answer(answer):
    end = 0
    for claim in find_claims(answer):
        assert end <= claim.start < claim.end <= len(answer)
        assert answer[claim.start : claim.end] == answer[claim.start : claim.end].strip()
        assert claim.statement
        end = claim.end
