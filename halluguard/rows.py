"""Read rows from CSV, TSV, JSON and JSON Lines files, gzipped or not. Every command uses this reader."""

import ast
import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import charset_normalizer

from halluguard.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv"}
_DELIMITERS = ",\t;|"
_HEADER_SEARCH_LINES = 20
# One indented JSON value, which cannot be read as JSON Lines.
_SPREAD_OVER_LINES = re.compile(r"^[\[{][ \r]*$", re.MULTILINE)


@dataclass(frozen=True)
class Row:
    """A row's values under lower-case column names, or why it cannot be used."""

    place: str
    values: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None


def read_rows(path: str | Path, required: Sequence[str]) -> list[Row]:
    """Return every row that is not blank. A bad row comes back with its `problem`, a bad file raises."""
    path = Path(path)
    text = _unfenced(read_text(path))
    suffixes = {suffix.lower() for suffix in path.suffixes}
    if suffixes & _JSON_SUFFIXES or (not suffixes & _TABLE_SUFFIXES and text.lstrip().startswith(("[", "{"))):
        rows = [_json_row(place, value, required) for place, value in _json_values(path, text, required)]
    else:
        rows = list(_table_rows(path, text, required))
    if not rows:
        raise InputError(f"{path} has no rows: add at least one, with {', '.join(required)}.")
    if all(row.problem for row in rows):
        raise InputError(f"{path} has no usable row. {rows[0].place}: {rows[0].problem}")
    return rows


def read_records(path: str | Path, required: Sequence[str]) -> list[dict[str, Any]]:
    """Return the values of every row, for work that must not go on without one."""
    rows = read_rows(path, required)
    for row in rows:
        if row.problem:
            raise InputError(f"{path}, {row.place}: {row.problem}")
    return [row.values for row in rows]


def read_text(path: str | Path) -> str:
    path = Path(path)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path} ({cause}): check the path and the file.") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} holds more than {MAX_FILE_BYTES:,} bytes: split it.")
    decoded = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} is not text: save it as UTF-8 text, or a table as CSV.")
    return str(decoded)


def cell_items(cell: str) -> list[str]:
    """A cell is a list in JSON's notation or in Python's, which pandas writes, or else one item."""
    for parse in (json.loads, ast.literal_eval) if cell.lstrip().startswith("[") else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = parse(cell.strip())
            if isinstance(items, list) and all(isinstance(item, str) for item in items):
                return items
    return [cell]


def _unfenced(text: str) -> str:
    """Rows copied from a chat come inside a code fence. Its first line is blanked, to keep line numbers."""
    if text.startswith("```") and text.rstrip().endswith("\n```"):
        return text[text.index("\n") : text.rindex("```")]
    return text


def _column(name: str) -> str:
    return name.strip().lower()


def _json_values(path: Path, text: str, required: Sequence[str]) -> Iterator[tuple[str, Any]]:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        if _SPREAD_OVER_LINES.search(text) or text.lstrip().startswith("["):
            raise InputError(f"{path} is not valid JSON ({error}): mend it.") from error
    else:
        yield from ((f"row {number}", item) for number, item in enumerate(_items(whole, required), 1))
        return
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield f"line {number}", json.loads(line)
            except (ValueError, RecursionError) as error:
                yield f"line {number}", error


def _items(whole: Any, required: Sequence[str]) -> list[Any]:
    """The rows are the array itself, the one array of objects in an envelope, or a lone object."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    arrays = [
        value for value in whole.values() if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    is_envelope = len(arrays) == 1 and not set(required) & set(map(_column, whole))
    return arrays[0] if is_envelope else [whole]


def _json_row(place: str, value: Any, required: Sequence[str]) -> Row:
    if isinstance(value, Exception):
        return Row(
            place, problem=f"not valid JSON ({getattr(value, 'msg', value)}): put one object on each line."
        )
    if not isinstance(value, dict):
        return Row(place, problem=f"not a JSON object: give each row the key {required[0]!r}.")
    values = {_column(key): item for key, item in value.items()}
    missing = [name for name in required if name not in values]
    return Row(place, values, f"no {missing[0]!r} key: add it." if missing else None)


def _find_header(path: Path, lines: Sequence[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header is the first line that names the required columns, under whichever delimiter shows them."""
    for index, line in enumerate(lines[:_HEADER_SEARCH_LINES]):
        for delimiter in "\t" + _DELIMITERS if ".tsv" in path.suffixes else _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            columns = [_column(cell) for cell in cells]
            if set(required) <= set(columns):
                repeated = [name for name in columns if name and columns.count(name) > 1]
                if repeated:
                    raise InputError(f"{path} has two columns named {repeated[0]!r}: rename one.")
                return index, delimiter, columns
    raise InputError(f"{path} has no header that names {' and '.join(map(repr, required))}: add one.")


def _table_rows(path: Path, text: str, required: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = list(io.StringIO(text, newline=None))
    header, delimiter, columns = _find_header(path, lines, required)
    index = header + 1
    while index < len(lines):
        place, is_empty_value = f"line {index + 1}", lines[index].strip() == '""'
        cells, used = _record(lines, index, delimiter, len(columns))
        index += used
        if cells is None:
            yield Row(place, problem="a quote is out of place: quote the whole cell and double its quotes.")
        elif any(cell.strip() for cell in cells[len(columns) :]):
            yield Row(place, problem=f"more cells than columns: quote any cell that holds {delimiter!r}.")
        elif is_empty_value or any(cell.strip() for cell in cells):
            named = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
            yield Row(place, {name: cell for name, cell in named.items() if name})


def _record(lines: Sequence[str], start: int, delimiter: str, width: int) -> tuple[list[str] | None, int]:
    """Return the cells of the record at `start`, or None if ambiguous, and the lines that it takes."""
    line = lines[start].rstrip("\n")
    rest = (lines[index] for index in range(start, len(lines)))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        # Tab-separated files and plain lists are mostly written with no quoting at all.
        return [line] if width == 1 else line.split("\t") if delimiter == "\t" else None, 1
    return ([line], 1) if width == 1 and len(cells) > 1 else (cells, reader.line_num)
