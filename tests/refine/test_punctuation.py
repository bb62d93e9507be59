import pytest


@pytest.mark.parametrize(
    ("typed", "repaired"),
    [
        ("how do i make bread", "How do I make bread?"),
        ("why is the sky blue ?", "Why is the sky blue?"),
        ("i need a new desk. what should it cost", "I need a new desk. What should it cost?"),
        ("write a poem about rain", "Write a poem about rain"),
        ("make a list of fruits", "Make a list of fruits"),
        ("Does that work", "Does that work?"),
        ("Is swimming good for you", "Is swimming good for you?"),
        ("What's in `main.py`", "What's in `main.py`?"),
        ("Can't you see it\n", "Can't you see it?\n"),
        ("Hello!\nhow are you\nThanks.", "Hello!\nHow are you?\nThanks."),
    ],
)
def test_capitals_and_question_marks(refiner, typed, repaired):
    result = refiner.refine(typed)
    assert (result.text, result.stage) == (repaired, 1)


@pytest.mark.parametrize(
    "prompt",
    [
        "What is at https://example.com/a",
        "When I run it, it stops",
        "What a lovely day",
        "Do the sums for me",
        "Will Smith films, best first",
        "Why does i start at zero?",
        "Name some pets, e.g. cats, dogs etc. and their food.",
        "What is the sum of 2 and 2!",
        "What is the best way to\ncook rice?",
        "What is the capital of\nFrance?",
        "Does not work",
        "Did that already",
        "Could be a cache issue",
        "Would love a shorter version",
        "Was thinking about going to Rome",
        "Should you need more, ask me",
        "How it works is unclear to me",
        "What follows is a list of names",
        "find . -name notes",
        "make clean install",
        "echo hello world again",
        "x is 5 and y is 7",
    ],
)
def test_no_mark_or_capital_where_it_could_be_wrong(refiner, prompt):
    assert refiner.refine(prompt).text == prompt
