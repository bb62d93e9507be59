import json

import pytest

from halluguard import InputError
from halluguard.evaluate.accuracy import is_correct
from halluguard.evaluate.questions import Question, read_questions, sample

QAS = [{"question": "How long?", "id": "a", "answers": [{"text": "410 m", "answer_start": 6}] * 2}]
SQUAD = {
    "version": "1.1",
    "data": [{"title": "Orla", "paragraphs": [{"context": "It is 410 m.", "qas": QAS}]}],
}
BRIDGE = Question("How long?", ("410 m",), ("It is 410 m.",))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("dev.json", json.dumps(SQUAD, indent=1), [BRIDGE]),
        (
            "hub.jsonl",
            '{"question": "How long?", "context": "It is 410 m.", "answers": {"text": ["410 m"]}}',
            [BRIDGE],
        ),
        ("own.csv", "Question;Reference;Context\nHow long?;410 m;It is 410 m.\n", [BRIDGE]),
        ("nq.jsonl", '{"question": "who", "answer": ["Ann", "Bo"]}', [Question("who", ("Ann", "Bo"))]),
        ("nq.csv", "question,answer\nwho,\"['Ann', 'Bo']\"\n", [Question("who", ("Ann", "Bo"))]),
        (
            "gsm.jsonl",
            '{"question": "Sum?", "answer": "2*600=<<2*600=1200>>1200\\n#### 1,200"}',
            [Question("Sum?", ("1,200",), numeric=True)],
        ),
        (
            "dev.tsv",
            'Why "blue ?\t1.0\r\nsky colour ?\t0.2\r\n',
            [Question('Why "blue ?'), Question("sky colour ?")],
        ),
        ("zero.jsonl", '{"question": "Sum?", "reference": 0}', [Question("Sum?", ("0",))]),
        (
            "wide.csv",
            "Question,Reference,Answer,Answer New\nwho,Ann,Bo,\n",
            [Question("who", ("Ann",), recorded={"recorded": "Bo", "new": None})],
        ),
        (
            "long.csv",
            "question,arm,answer\nwho,old,Bo\nwho,new,Ann\nwho,old,Cy\n",
            [Question("who", recorded={"old": "Bo", "new": "Ann"}), Question("who", recorded={"old": "Cy"})],
        ),
    ],
)
def test_a_file_is_read_as_it_was_published(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    assert read_questions(tmp_path / name) == (dict(enumerate(expected, 1)), [])


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        (
            "a.jsonl",
            '{"question": "Why?", "context": ' + '{"a": ' * 65 + "{}" + "}" * 66,
            "nested more than 64",
        ),
        ("a.jsonl", '{"question": "Why?", "reference": {"a": 1}}', "reference must be"),
        ("a.json", '{"data": [{"paragraphs": [{"qas": [{}]}]}]}', "SQuAD's form"),
        ("a.csv", "prompt\nWhy?\n", "'question'"),
    ],
)
def test_a_file_with_no_usable_row_is_refused(tmp_path, name, text, complaint):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_questions(tmp_path / name)


def test_bad_rows_are_named_and_left_out(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"question": 3}\n{"question": "Why?"}\n{"question"')
    questions, (first, last) = read_questions(tmp_path / "a.jsonl")
    assert questions == {1: Question("Why?")}
    assert first.startswith("line 1: the question") and last.startswith("line 3: not valid JSON")


def test_a_context_that_the_detector_would_refuse_is_never_sent():
    with pytest.raises(InputError, match="over 10,000,000 characters"):
        read_questions([{"question": "Why?", "context": "a" * 10_000_001}])


def test_a_sample_is_seeded_nested_and_keeps_contexts_together():
    questions = {number: Question(f"Q{number}", context=(f"C{number // 5}",)) for number in range(100)}
    small, large = sample(questions, 10, seed=0), sample(questions, 30, seed=0)
    assert small.keys() < large.keys() and list(large) == sorted(large)
    assert len({question.context for question in small.values()}) == 2
    assert small == sample(questions, 10, seed=0) != sample(questions, 10, seed=1)


@pytest.mark.parametrize(
    ("answer", "reference", "correct"),
    [
        ("It was RÖNTGEN's find.", "Rontgen", True),
        ("Beatles", "The Beatles", True),
        ("In the US.", "U.S.", True),
        ("About 1,200 m", "1200", True),
        ("From 1914-1918", "1914–1918", True),
        ("首都是北京。", "北京", True),
        ("A", "a", True),
        ("B", "A", False),
        ("Someone did.", "one", False),
        ("It is 3.5 m.", "5", False),
        ("It is -5.", "5", False),
        ("In 1985", "85", False),
        ("Use C.", "C++", False),
        ("", "Paris", False),
    ],
)
def test_the_normalised_reference_must_occur_as_whole_words(answer, reference, correct):
    assert is_correct(answer, Question("?", ("Elsewhere", reference))) is correct


@pytest.mark.parametrize(
    ("answer", "correct"),
    [
        ("600 * 2 = $1,200.00.", True),
        ("#### 1200 (in 2 days)", True),
        ("#### Step 3\nThat makes \\boxed{1{,}200}", True),
        ("1300-100=1200", True),
        ("1200 less 5 is 1195.", False),
        ("-$1200", False),
        ("No idea.", False),
    ],
)
def test_only_the_final_number_of_a_sum_counts(answer, correct):
    assert is_correct(answer, Question("?", ("1,200",), numeric=True)) is correct
