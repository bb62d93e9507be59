"""Turn a command's text or file into rows."""

import ast
import json
import sys
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from halluguard.errors import InputError
from halluguard.rows import Row, read_rows, read_text

_LIST_COLUMNS = ("context", "samples")


def gather(column: str, text: str | None, file: Path | None, **defaults: Any) -> list[Row]:
    """Return the rows of `file`, or one row for `text`. `defaults` fill the cells that a row leaves empty."""
    if text is not None and file is None:
        return [Row("", defaults | {column: _standard_input() if text == "-" else text})]
    if file is None or text is not None:
        raise InputError(f"Give either the {column} as text, or --input FILE with a column named {column!r}.")
    return [
        Row(
            row.place,
            defaults | {column: row.values.get(column)} | parse_cells(row.values, defaults),
            row.problem,
        )
        for row in read_rows(file, [column])
    ]


def _standard_input() -> str:
    try:
        return sys.stdin.read()
    except UnicodeDecodeError as error:
        raise InputError(f"Standard input is not {error.encoding} text: convert it first.") from error


def read_passages(files: Sequence[Path] | None) -> list[str] | None:
    passages = []
    for file in files or ():
        passages.append(read_text(file))
        if not passages[-1].strip():
            raise InputError(f"{file} is empty: give --context a file that holds the source text.")
    return passages or None


def parse_cells(values: Mapping[str, Any], columns: Container[str]) -> dict[str, Any]:
    """Keep the filled cells of `columns`, and read the lists that a table holds as text."""
    return {
        name: _as_list(cell) if name in _LIST_COLUMNS and isinstance(cell, str) else cell
        for name, cell in values.items()
        if name in columns and cell is not None and cell != ""
    }


def _as_list(cell: str) -> list[str]:
    """A cell is a list in JSON's notation or in Python's, which pandas writes, or else one item."""
    for parse in (json.loads, ast.literal_eval) if cell.lstrip().startswith("[") else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = parse(cell.strip())
            if isinstance(items, list) and all(isinstance(item, str) for item in items):
                return items
    return [cell]
