"""The user's labelled rows, as examples."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from halluguard.detect.passages import as_passages
from halluguard.detect.plan import Planner
from halluguard.detect.training.examples import Example
from halluguard.errors import InputError
from halluguard.results import Basis

Read = TypeVar("Read")

_TRUTH_VALUES: dict[str | float, bool] = {
    **dict.fromkeys([1.0, "true", "yes", "y"], True),
    **dict.fromkeys([0.0, "false", "no", "n"], False),
}


def truth_value(row: Mapping[str, Any], column: str) -> bool:
    written: str | float = str(row.get(column)).strip().lower()
    with suppress(ValueError):
        written = float(written)
    if written not in _TRUTH_VALUES:
        raise InputError(f"{column!r} is {row.get(column)!r:.40}: use 1 or 0, true or false, yes or no.")
    return _TRUTH_VALUES[written]


def read_each(rows: Iterable[Mapping[str, Any]], read: Callable[[Mapping[str, Any]], Read]) -> list[Read]:
    """An error names its row."""
    results = []
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping) or not row.keys() & {"answer", "statement"}:
            raise InputError(f"Row {number} is not a dict with 'answer' and 'wrong': pass a list of them.")
        try:
            results.append(read(row))
        except InputError as error:
            raise InputError(f"Row {number}: {error}") from error
    return results


def as_examples(rows: Iterable[Mapping[str, Any]]) -> list[tuple[Basis, Example]]:
    planner = Planner()
    return read_each(rows, lambda row: as_example(row, planner))


def as_example(row: Mapping[str, Any], planner: Planner) -> tuple[Basis, Example]:
    """A row has `answer` and `wrong`, or `statement` and `label`, which is 1 for a true one."""
    if "answer" in row and ("wrong" in row or "statement" not in row):
        answer, wrong = row["answer"], truth_value(row, "wrong")
    else:
        answer, wrong = row["statement"], not truth_value(row, "label")
    answer = planner.plan({**row, "answer": answer}).answer
    basis, passages = _evidence(row)
    question = _cell(row, "question")
    group = _cell(row, "group") or ("\n".join(passages) if basis == Basis.CONTEXT else question) or answer
    return basis, Example(answer, wrong, "your rows", group, question, passages)


def _evidence(row: Mapping[str, Any]) -> tuple[Basis, tuple[str, ...]]:
    for basis in (Basis.CONTEXT, Basis.SAMPLES):
        if any(passages := tuple(as_passages(row.get(basis), basis))):
            return basis, passages
    return Basis.KNOWLEDGE, ()


def _cell(row: Mapping[str, Any], column: str) -> str:
    return " ".join(as_passages(row.get(column), column))
