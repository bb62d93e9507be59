"""The user's labelled rows, as examples."""

from collections.abc import Iterable, Mapping
from typing import Any

from halluguard.detect.passages import as_passages
from halluguard.detect.plan import Planner
from halluguard.detect.training.examples import Example
from halluguard.errors import InputError
from halluguard.results import Basis

_TRUTH_VALUES = dict.fromkeys(["1", "1.0", "true", "yes"], True) | dict.fromkeys(
    ["0", "0.0", "false", "no"], False
)


def truth_value(row: Mapping[str, Any], column: str, number: int) -> bool:
    value = _TRUTH_VALUES.get(str(row.get(column)).strip().lower())
    if value is None:
        raise InputError(
            f"Row {number} has {row.get(column)!r} as {column!r}: use 1 or 0, true or false, yes or no."
        )
    return value


def as_examples(rows: Iterable[Mapping[str, Any]]) -> list[tuple[Basis, Example]]:
    """Rows have `answer` and `wrong`, or `statement` and `label`, which is 1 for a true one."""
    examples, planner = [], Planner()
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping) or not row.keys() & {"answer", "statement"}:
            raise InputError(f"Row {number} is not a dict with 'answer' and 'wrong': pass a list of them.")
        if "answer" in row and ("wrong" in row or "statement" not in row):
            answer, wrong = row["answer"], truth_value(row, "wrong", number)
        else:
            answer, wrong = row["statement"], not truth_value(row, "label", number)
        try:
            answer = planner.plan({**row, "answer": answer}).answer
        except InputError as error:
            raise InputError(f"Row {number}: {error}") from error
        basis, passages = _evidence(row)
        question = _cell(row, "question")
        group = _cell(row, "group") or ("\n".join(passages) if basis == Basis.CONTEXT else question) or answer
        examples.append((basis, Example(answer, wrong, "your rows", group, question, passages)))
    return examples


def _evidence(row: Mapping[str, Any]) -> tuple[Basis, tuple[str, ...]]:
    for basis in (Basis.CONTEXT, Basis.SAMPLES):
        if any(passages := tuple(as_passages(row.get(basis), basis))):
            return basis, passages
    return Basis.KNOWLEDGE, ()


def _cell(row: Mapping[str, Any], column: str) -> str:
    return " ".join(as_passages(row.get(column), column))
