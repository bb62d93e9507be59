"""Read rows from CSV, TSV, JSON and JSON Lines files, gzipped or not. Every command uses this reader."""

import csv
import gzip
import io
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import charset_normalizer

from halluguard.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
_DELIMITERS = ",\t;|"
_HEADER_SEARCH_LINES = 20


@dataclass(frozen=True)
class Row:
    """A row's values under lower-case column names, or why it cannot be used."""

    place: str
    values: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None


def read_rows(path: str | Path, required: Sequence[str]) -> list[Row]:
    """Return every row that is not blank. A bad row comes back with its `problem`, a bad file raises."""
    path = Path(path)
    text = read_text(path)
    is_table = {".csv", ".tsv"} & {suffix.lower() for suffix in path.suffixes}
    if not is_table and text.lstrip().startswith(("[", "{")):
        rows = [_json_row(place, value, required) for place, value in _json_values(path, text)]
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
    decoded = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} is not text: save it as UTF-8 text, or a table as CSV.")
    return str(decoded)


def _column(name: str) -> str:
    return name.strip().lower()


def _json_values(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.lstrip().startswith("["):
            raise InputError(f"{path} is not valid JSON ({error}): mend it.") from error
    else:
        yield from ((f"row {n}", item) for n, item in enumerate(whole if isinstance(whole, list) else [whole], 1))
        return
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield f"line {number}", json.loads(line)
            except (ValueError, RecursionError) as error:
                yield f"line {number}", error


def _json_row(place: str, value: Any, required: Sequence[str]) -> Row:
    if isinstance(value, Exception):
        return Row(place, problem=f"not valid JSON ({getattr(value, 'msg', value)}): put one object on each line.")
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
    reader = csv.reader(lines[header + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        place = f"line {header + reader.line_num + 2}"
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise InputError(
                f"{path}, {place}: a quote is out of place ({error}). Quote the whole cell and double its quotes."
            ) from error
        if any(cell.strip() for cell in cells[len(columns) :]):
            yield Row(place, problem=f"more cells than columns: quote any cell that holds {delimiter!r}.")
        elif any(cell.strip() for cell in cells):
            yield Row(place, dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False)))
