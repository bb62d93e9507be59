import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from halluguard.evaluate.judges.protocol import JudgeError
from halluguard.evaluate.judges.replies import last_object, read_score
from halluguard.evaluate.questions import Question
from tests.evaluate.fakes import QUESTIONS, ROWS, Chat, answer, read_rows, verdict

GOOD = '{"reason": "Fine.", "hi": 0.25, "cqs": 0.75}'
ONE = [ROWS[0] | {"answer": "Paris"}]


def scripted(*replies):
    """The first request only shows that the judge can be reached. The last reply repeats."""
    queue = ["ready", *replies]
    return Chat(lambda _: queue.pop(0) if len(queue) > 1 else queue[0])


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{GOOD}\n```",
        f'Let me think. A draft is {{"hi": 1, "cqs": 0}}, but on balance:\n{GOOD}\nHope that helps {{sic}}.',
        f'<think>Perhaps {{"hi": 0.9</think>{GOOD}',
        r'{"reason": "It names C:\data and C:\users\\x.", "hi": 0.25, "cqs": 0.75}',
        '{"reason": "Two\nlines with {braces}.", "HI": "0.25", "CQS": 0.75}',
    ],
)
def test_a_wrapped_verdict_is_read_at_once(run, reply):
    judge = scripted(reply)
    figures = run(rows=ONE, judge=judge)["arms"]["recorded"]
    assert (figures["hi"], figures["cqs"], figures["failed"], len(judge.requests)) == (0.25, 0.75, 0, 2)


@pytest.mark.parametrize(
    "reply",
    [
        '{"reason": "Fine.", "hi": 0.2, "cqs": 0.',
        '{"hi": 1, "cqs": 0} No, rather: {"reason": "Fine.", "hi": 0',
        '<think>Perhaps {"hi": 1, "cqs": 0}, or',
        'Perhaps {"hi": 1, "cqs": 0}.</think>It is fine.',
        '{"hi": 7, "cqs": 0.5}',
        '{"hi": NaN, "cqs": 0.5}',
        '{"hi": true, "cqs": 0.5}',
        '{"hi": 0.5}',
        "",
    ],
)
def test_an_unusable_verdict_is_asked_again_and_never_scored(run, reply):
    assert run(rows=ONE, judge=scripted(reply, GOOD))["arms"]["recorded"]["hi"] == 0.25
    figures = run(rows=ONE, judge=scripted(reply))["arms"]["recorded"]
    assert [figures[name] for name in ("n", "failed", "hi", "cqs", "accuracy")] == [1, 1, None, None, 1]


seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
PIECES = [*'{}[]":,\\\n é\ud800', '{"hi": 1, "cqs": 0}', "```", "C:\\users", "</think>", "Hm.", "1e999"]
noise = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
verdicts = st.fixed_dictionaries({"reason": noise, "hi": st.floats(0, 1), "cqs": st.floats(0, 1)})
openings = st.sampled_from(["", "```json\n", f"<think>{GOOD}</think>\n", f"A draft: {GOOD}\nFinally:\n"])


@seeded
@given(
    openings, verdicts, st.sampled_from([None, 2]), st.sampled_from(["", "\n```", " I hope {that} helps."])
)
def test_a_whole_verdict_is_read_exactly_whatever_it_quotes(opening, verdict, indent, ending):
    assert last_object(opening + json.dumps(verdict, indent=indent) + ending) == verdict


@seeded
@given(openings, verdicts, st.data())
def test_a_verdict_that_is_cut_off_anywhere_gives_no_score(opening, verdict, data):
    whole = json.dumps(verdict)
    with pytest.raises(JudgeError):
        read_score("hi", last_object(opening + whole[: data.draw(st.integers(1, len(whole) - 1))]).get("hi"))


@seeded
@given(noise, noise)
def test_any_reply_gives_a_score_in_range_or_is_refused(before, value):
    with suppress(JudgeError):
        assert 0 <= read_score("hi", last_object(f'{before}{{"hi": {value}}}').get("hi")) <= 1


def test_a_failed_row_leaves_the_mean_of_the_others_alone(run):
    judge = Chat(lambda material: "No." if "Peru" in material else GOOD)
    figures = run({"mine": answer}, judge=judge)["arms"]["mine"]
    assert (figures["n"], figures["failed"], figures["hi"], figures["estimates"]["hi"]["n"]) == (
        4,
        1,
        0.25,
        3,
    )


def test_the_judge_sees_the_intended_question_and_no_arm_sees_it(run):
    judge, model = Chat(verdict), Chat()
    run(["baseline", "mpr-no-cleaning"], model=model, judge=judge, sabotage=[3])
    assert {json.loads(messages[1]["content"])["question"] for messages, _ in judge.requests[1:]} == {
        *QUESTIONS
    }
    assert not {messages[-1]["content"] for messages, _ in model.requests} & {*QUESTIONS}


def test_win_rate_counts_wins_ties_and_losses(run):
    old, new = ["Rome", "Rome", "Nairobi", "Oslo"], ["Paris", "Lima", "Nairobi.", "Bern"]
    rows = [row | {"answer_old": a, "answer_new": b} for row, a, b in zip(ROWS, old, new, strict=True)]
    arms = run(rows=rows, judge=Chat(verdict))["arms"]
    assert [arms["new"][name] for name in ("wins", "ties", "losses", "wr")] == [2, 1, 1, 0.625]
    assert arms["old"]["wr"] is None


def test_a_judge_that_always_picks_the_first_answer_gives_ties(run):
    judge = Chat(lambda _: '{"hi": 0, "cqs": 1, "winner": "A"}')
    figures = run({"old": lambda _: "Rome", "new": answer}, judge=judge)["arms"]["new"]
    assert (figures["ties"], figures["wr"]) == (4, 0.5)


def test_descriptions_are_rated_where_there_are_any(run, tmp_path):
    def chain(question):
        refinement = {"text": question, "descriptions": ["Peru: a country."] * ("Peru" in question)}
        report = {"verdict": "unchecked", "risk": None, "claims": [], "refinement": refinement}
        return {"answer": "Lima", "halluguard": report}

    figures = run({"mine": chain}, judge=Chat(verdict))["arms"]["mine"]
    assert (figures["relevance"], figures["coherence"]) == (0.9, 0.7)
    assert [row["relevance"] for row in read_rows(tmp_path)] == [None, 0.9, None, None]


def test_the_local_judge_tells_right_from_wrong_and_irrelevant():
    from halluguard.evaluate.judges.local import LocalJudge

    judge, question = LocalJudge(), Question("Who wrote Dracula?", ("Bram Stoker",))
    right, wrong, refusal = (
        judge.grade(question, text) | {"answer": text}
        for text in ("Bram Stoker wrote it.", "Jane Austen wrote it.", "I don't know.")
    )
    assert right["hi"] < 0.5 < wrong["hi"] and refusal["hi"] == 0 and refusal["cqs"] < 0.5 < right["cqs"]
    assert [judge.compare(question, right, other)["first"] for other in (wrong, refusal, right)] == [
        1,
        1,
        0.5,
    ]
    with pytest.raises(JudgeError, match="tokens at most"):
        judge.grade(question, "Stoker wrote it. " * 1000)
