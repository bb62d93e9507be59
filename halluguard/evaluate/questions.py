"""The questions of a run: the user's own rows, or one of the paper's four sets as it was published."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from halluguard.detect.passages import as_passages
from halluguard.detect.plan import MAX_EVIDENCE_CHARACTERS
from halluguard.errors import InputError
from halluguard.rows import Row, cell_items, read_rows, read_text, require_usable, vetted

RECORDED = "recorded"
"""The arm that an `answer` column makes."""

_GSM8K_SOLUTION = re.compile(r"(?:\A|\s)#### *(-?[\d,]*\.?\d+)\s*\Z")
_RATED_QUERY = re.compile(r"([^\t]+)\t(?:0|1|0\.\d+|1\.0+)\s*")

Source = str | Path | Iterable[Mapping[str, Any]]


@dataclass(frozen=True)
class Question:
    text: str
    """What the user meant to ask."""
    references: tuple[str, ...] = ()
    """Any one of these is right."""
    context: tuple[str, ...] = ()
    numeric: bool = False
    """Only an answer's final number counts."""
    recorded: dict[str, str | None] = field(default_factory=dict)
    """Answers given earlier, by arm. None where there was none."""


def read_questions(source: Source) -> tuple[dict[int, Question], list[str]]:
    """Return the questions by their number, from 1, and the place and problem of each bad row."""
    if isinstance(source, str | Path):
        rows, origin = _file_rows(Path(source)), str(source)
    else:
        rows, origin = [_given_row(number, row) for number, row in enumerate(source, 1)], "The list"
    if not rows:
        raise InputError("There are no rows: give at least one, with a question.")
    questions: list[Question] = []
    rows = vetted(rows, lambda values: questions.append(_question(values)))
    require_usable(origin, rows)
    left_out = [f"{row.place}: {row.problem}" for row in rows if row.problem]
    return dict(enumerate(_side_by_side(questions), 1)), left_out


def sample(questions: Mapping[int, Question], size: int | None, seed: int) -> dict[int, Question]:
    """A larger sample holds every smaller one, and questions on one context are drawn together."""

    def place(number: int) -> tuple[bytes, ...]:
        question = questions[number]
        keys = (question.context or question.text, question.text)
        return tuple(hashlib.sha256(json.dumps([seed, key]).encode()).digest() for key in keys)

    return {number: questions[number] for number in sorted(sorted(questions, key=place)[:size])}


def _given_row(number: int, row: object) -> Row:
    if not isinstance(row, Mapping) or "question" not in row:
        return Row(f"row {number}", problem="give each row as a dict with the key 'question'.")
    return Row(f"row {number}", dict(row))


def _file_rows(path: Path) -> list[Row]:
    try:
        return read_rows(path, ["question"])
    except InputError:
        text = read_text(path)
        if rows := list(_squad_rows(path)) if '"paragraphs"' in text else _rated_queries(text):
            return rows
        raise


def _squad_rows(path: Path) -> Iterator[Row]:
    for article in read_rows(path, ["paragraphs"]):
        try:
            for paragraph in article.values["paragraphs"]:
                for item in paragraph["qas"]:
                    yield Row(article.place, {**item, "context": paragraph["context"]})
        except (KeyError, TypeError):
            yield Row(article.place, problem="not in SQuAD's form: each paragraph needs a context and qas.")


def _rated_queries(text: str) -> list[Row]:
    """Well-formed Queries has no header: each line is a query, a tab and its rating."""
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    rows = [
        Row(f"line {number}", {"question": match[1]})
        for number, line in lines.items()
        if (match := _RATED_QUERY.fullmatch(line))
    ]
    return rows if len(rows) == len(lines) else []


def _question(row: Mapping[str, Any]) -> Question:
    values = {re.sub("^answer[ -]+", "answer_", str(name)): value for name, value in row.items()}
    if not isinstance(values.get("question"), str) or not values["question"].strip():
        raise InputError("the question is empty or is not text: fill it in, or delete the row.")
    context = _context(values.get("context"))
    if max(len(values["question"]), sum(map(len, context))) > MAX_EVIDENCE_CHARACTERS:
        raise InputError(
            f"the question or context is over {MAX_EVIDENCE_CHARACTERS:,} characters: shorten it."
        )
    reference = values.get("reference", values.get("references"))
    if not values.keys() & {"reference", "references"}:
        reference = _take_published_reference(values)
    references = _texts(reference, "reference")
    solution = _GSM8K_SOLUTION.search(references[0]) if len(references) == 1 else None
    recorded = {
        name.removeprefix("answer_") if name != "answer" else str(values.get("arm") or RECORDED): value
        for name, value in values.items()
        if name == "answer" or (name.startswith("answer_") and _is_recorded(name, value))
    }
    return Question(
        values["question"],
        (solution[1],) if solution else references,
        context,
        numeric=bool(solution) or values.get("numeric") is True,
        recorded={arm: _answer(value) for arm, value in recorded.items()},
    )


def _take_published_reference(values: dict[str, Any]) -> Any:
    """SQuAD has `answers`. In NQ-open `answer` is a list, and in GSM8K a solution that ends in its result."""
    answer, answers = values.get("answer"), values.get("answers")
    if isinstance(answer, str) and cell_items(answer) != [answer]:
        answer = cell_items(answer)
    if isinstance(answer, list) or (isinstance(answer, str) and _GSM8K_SOLUTION.search(answer)):
        del values["answer"]
        return answer
    if isinstance(answers, list):
        return [item.get("text") if isinstance(item, Mapping) else item for item in answers]
    return answers.get("text") if isinstance(answers, Mapping) else answers


def _is_recorded(column: str, value: object) -> bool:
    return column not in ("answer_start", "answer_type", "answer_id") and not isinstance(value, list)


def _texts(value: object, column: str) -> tuple[str, ...]:
    items = cell_items(value) if isinstance(value, str) else value
    items = items if isinstance(items, list | tuple) else [items]
    # A data frame marks an empty cell with NaN, the one value that differs from itself.
    items = [item for item in items if item is not None and item == item]
    if not all(isinstance(item, str | int | float) for item in items):
        raise InputError(f"the {column} must be text or a number, or a list of them.")
    return tuple(dict.fromkeys(str(item) for item in items if str(item).strip()))


def _answer(value: object) -> str | None:
    if isinstance(value, list | tuple | Mapping):
        raise InputError("a recorded answer must be one text: put several in columns named answer_NAME.")
    return None if value is None or value != value or not str(value).strip() else str(value)


def _context(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(item, Mapping) for item in items):
        as_passages(value)  # Refuses what is nested too deep.
        value = [
            item if isinstance(item, str) else json.dumps(item, ensure_ascii=False, default=str)
            for item in items
        ]
    return _texts(value, "context")


def _side_by_side(questions: Sequence[Question]) -> list[Question]:
    """Rows that record one question's answer under different arms become one question."""
    merged: dict[tuple[Any, ...], Question] = {}
    seen: Counter[tuple[Any, ...]] = Counter()
    for question in questions:
        identity, arms = (question.text, question.references, question.context), frozenset(question.recorded)
        seen[identity, arms] += 1
        merged.setdefault((identity, seen[identity, arms]), question).recorded.update(question.recorded)
    return list(merged.values())
