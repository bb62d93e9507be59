import pytest

from halluguard.verify import replies


@pytest.mark.parametrize(
    "reply",
    [
        "Who built it?\nWhen did it open?",
        "Sure! Some questions:\n\n1. Who built it?\n2) **When did it open?**\n\nWould you like more?",
        '```json\n["Who built it?", "When did it open?"]\n```',
        "<think>Is it old?</think>- Q1: Who built it?\n- Question 2: When did it open?\n- Who built it?",
        "Who built it? When did it open? Hope this helps. Shall I answer them?",
        "Who built it?\nWhen did it open?\nHow lo",
    ],
)
def test_questions_are_found_in_any_list(reply):
    assert replies.questions_in(reply) == ["Who built it?", "When did it open?"]


def test_pairs_are_read_on_one_line_or_two():
    reply = "Here you go:\n**Q:** Who built it?\n**A:** Ada.\n\nQ2: When was it? A2: In 1962.\nQ: Why is it?"
    assert replies.pairs_in(reply) == {"Who built it?": "Ada.", "When was it?": "In 1962."}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Sure:\n2. 3.5 km.\n1) Ada.\n\nHope this helps!", ["Ada.", "3.5 km."]),
        ("2. In 1962.", ["", "In 1962."]),
        ("Ada.\n3.5 km.", ["Ada.", "3.5 km."]),
        ("Ada.", ["", ""]),
    ],
)
def test_an_answer_is_never_given_to_the_wrong_question(reply, expected):
    assert replies.numbered_in(reply, 2) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            "Sure!\n\nHere is the corrected answer:\n\nIt is old.\n\nLet me know if you need more.",
            "It is old.",
        ),
        ("<think>Hm.</think>**Final answer:** It is old.", "It is old."),
        ("I apologize for the mistake. It is old.", "It is old."),
        ("Of course! How can I help?", ""),
        ("<think>It never ends", ""),
    ],
)
def test_talk_around_an_answer_is_cut(reply, expected):
    assert replies.answer_in(reply) == expected


@pytest.mark.parametrize(
    "answer",
    [
        "I don't know.",
        "The sources do not mention its length.",
        "The length is not specified in the given text.",
        '{"city": "Oslo?"}',
        "Here are the steps:\n\n1. Cut.\n2. Fold.",
        "```\nls\n\nok\n```",
        "No.",
    ],
)
def test_an_answer_is_kept_whole(answer):
    assert replies.answer_in(answer) == answer and not replies.approves(answer)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("No issues.", True),
        ("The answer is correct.", True),
        ("The answer is correct, but the year is not.", False),
        ("No errors occur at 5 V.", False),
    ],
)
def test_approval_is_told_from_a_fault(reply, expected):
    assert replies.approves(reply) is expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("**Yes**, no doubt.", "yes"),
        ("Answer: No", "no"),
        ("It says 1981, so no.", "no"),
        ("There is no doubt about it", None),
        ("No idea.", None),
        ("Nobody knows.", None),
        ("It could be yes, or no.", None),
    ],
)
def test_a_verdict_is_read_or_left_open(reply, expected):
    assert replies.first_of(reply, "yes", "no") == expected
