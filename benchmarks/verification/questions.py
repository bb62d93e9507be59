"""Easy and obscure questions, with a chat model's answers and samples."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.verification.memo import Memo
from benchmarks.verification.replies import Answerer
from halluguard.detect.training.examples import Split, take
from halluguard.detect.words import find_words
from halluguard.rows import read_records

SAMPLES = 5
_EASY = Path(__file__).with_name("easy_questions.jsonl")
_OBSCURE = "questions/nq_open/NQ-open.efficientqa.test.1.1.jsonl"
_SYSTEM = {"role": "system", "content": "Answer in one short sentence."}
_TEST_SHARE = 0.65
_AT_ONCE = 24
_MAX_TOKENS = 32


@dataclass(frozen=True)
class Answered:
    question: str
    obscure: bool
    answer: str
    samples: tuple[str, ...]
    wrong: bool
    """Whether the answer lacks every reference answer."""


def answered(data: Path, split: Split, answerer: Answerer, memo: Memo) -> list[Answered]:
    """Half of the questions are the project's own easy ones, and half are real search queries."""
    easy = take(
        ((row["question"], row["answer"]) for row in read_records(_EASY, ["question"])), split, _TEST_SHARE
    )
    rows = read_records(data / _OBSCURE, ["question"])
    searches = (
        (row["question"].capitalize() + "?", row["answer_and_def_correct_predictions"]) for row in rows
    )
    obscure = take(searches, split, _TEST_SHARE, len(easy))
    answers = []
    for asked in (easy, obscure):
        conversations = [[_SYSTEM, {"role": "user", "content": question}] for question, _ in asked]
        draw = partial(answerer.replies, temperatures=[0.0] + [1.0] * SAMPLES, max_tokens=_MAX_TOKENS)
        replies = memo.map(answerer.name, draw, conversations, _AT_ONCE)
        for (question, references), (answer, *samples) in zip(asked, replies, strict=True):
            wrong = not any(_terms(reference) in _terms(answer) for reference in references)
            answers.append(Answered(question, asked is obscure, answer, tuple(samples), wrong))
    return answers


def _terms(text: str) -> str:
    """Stems and digits, so that "six geese" meets "6 geese"."""
    words = find_words(text)
    return f" {' '.join(word.term for word in words if word.term not in ('the', 'a', 'an'))} "
