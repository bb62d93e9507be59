"""Read rows from CSV, TSV, JSON and JSON Lines files, gzipped or not. Every command uses this reader."""

import ast
import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import charset_normalizer

from halluguard.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv"}
_DELIMITERS = ",\t;|"
_HEADER_SEARCH_LINES = 20
# One indented JSON value, which cannot be read as JSON Lines.
_SPREAD_OVER_LINES = re.compile(r"^[\[{] *$", re.MULTILINE)
# A quoted item, and the bare space that NumPy prints before the next one.
_ARRAY_ITEM = re.compile(r"""(?P<item>(['"])(?:\\.?|(?!\2)[^\\])*+\2?)(?P<gap>\s+(?=['"]))?""", re.DOTALL)

Layout = Sequence[str]
"""The columns that a row must have."""


@dataclass(frozen=True)
class Row:
    """A row's values under lower-case column names, or why it cannot be used."""

    place: str
    values: dict[str, Any] = field(default_factory=dict)
    problem: str | None = None


def read_rows(path: str | Path, *layouts: Layout) -> list[Row]:
    """Return every row that is not blank. A bad row comes back with its `problem`, a bad file raises."""
    path = Path(path)
    text, suffix = unfenced(read_text(path)), content_suffix(path)
    if suffix in _JSON_SUFFIXES or (suffix not in _TABLE_SUFFIXES and text.lstrip().startswith(("[", "{"))):
        rows = [_json_row(place, value, layouts) for place, value in _json_values(path, text, layouts)]
    else:
        rows = list(_table_rows(path, text, layouts))
    if not rows:
        raise InputError(f"{path} has no rows: add at least one, with {_named(layouts)}.")
    require_usable(path, rows)
    return rows


def read_records(path: str | Path, *layouts: Layout) -> list[dict[str, Any]]:
    """Return the values of every row, for work that must not go on without one."""
    return values_of(path, read_rows(path, *layouts))


def values_of(path: str | Path, rows: Sequence[Row]) -> list[dict[str, Any]]:
    for row in rows:
        if row.problem:
            raise InputError(f"{path}, {row.place}: {row.problem}")
    return [row.values for row in rows]


def vetted(rows: Iterable[Row], require: Callable[[dict[str, Any]], object]) -> list[Row]:
    """Give a problem to each row whose values `require` refuses with an `InputError`."""

    def vet(row: Row) -> Row:
        try:
            require(row.values)
        except InputError as error:
            return replace(row, problem=str(error))
        return row

    return [row if row.problem else vet(row) for row in rows]


def require_usable(source: str | Path, rows: Sequence[Row]) -> None:
    if all(row.problem for row in rows):
        raise InputError(f"{source} has no usable row. {rows[0].place}: {rows[0].problem}")


def content_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: str | Path, most_bytes: int = MAX_FILE_BYTES) -> str:
    path = Path(path)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return read_stream(file, str(path), most_bytes)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path} ({cause}): check the path and the file.") from error


def read_stream(stream: BinaryIO | gzip.GzipFile, name: str, most_bytes: int = MAX_FILE_BYTES) -> str:
    """Every line of the text ends in a plain line feed."""
    data = bytearray()  # One read of the limit's size would reserve that much memory for any file.
    while len(data) <= most_bytes and (block := stream.read(2**20)):
        data += block
    if len(data) > most_bytes:
        raise InputError(f"{name} holds more than {most_bytes:,} bytes: split it.")
    decoded = charset_normalizer.from_bytes(
        bytes(data), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    advice = "save it as UTF-8 text, or a table as CSV"
    if decoded is None:
        raise InputError(f"{name} is not text: {advice}.")
    text = str(decoded).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name} is not text, since line {line} holds a NUL byte: {advice}.")
    return text


def cell_list(cell: str) -> list[Any] | None:
    """Read a list in JSON's notation, or as pandas writes one of Python's or NumPy's."""
    for parse in (json.loads, _python_literal) if cell.lstrip().startswith("[") else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(items := parse(cell.strip()), list):
                return items
    return None


def cell_items(cell: str) -> list[str]:
    """A cell is a list of texts, or else one text."""
    items = cell_list(cell)
    return items if items is not None and all(isinstance(item, str) for item in items) else [cell]


def unfenced(text: str) -> str:
    """Rows copied from a chat come inside a code fence. Its first line is blanked, to keep line numbers."""
    if text.startswith("```") and text.rstrip().endswith("\n```"):
        return text[text.index("\n") : text.rindex("```")]
    return text


def _python_literal(text: str) -> Any:
    # Without commas, Python would join the items into one.
    return ast.literal_eval(_ARRAY_ITEM.sub(lambda found: found["item"] + "," * bool(found["gap"]), text))


def _named(layouts: Sequence[Layout]) -> str:
    return ", or ".join(" and ".join(map(repr, layout)) for layout in layouts)


def _missing(columns: Collection[str], layouts: Sequence[Layout]) -> list[str]:
    """What the columns lack of the layout that they come closest to."""
    closest = max(layouts, key=lambda each: sum(name in columns for name in each) / max(len(each), 1))
    return [name for name in closest if name not in columns]


def _column(name: str) -> str:
    return name.strip().lower()


def _json_values(path: Path, text: str, layouts: Sequence[Layout]) -> Iterator[tuple[str, Any]]:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        if _SPREAD_OVER_LINES.search(text) or text.lstrip().startswith("["):
            raise InputError(f"{path} is not valid JSON ({error}): mend it.") from error
    else:
        yield from ((f"row {number}", item) for number, item in enumerate(_items(whole, layouts), 1))
        return
    for number, line in enumerate(io.StringIO(text), 1):
        if line.strip():
            try:
                yield f"line {number}", json.loads(line)
            except (ValueError, RecursionError) as error:
                yield f"line {number}", error


def _items(whole: Any, layouts: Sequence[Layout]) -> list[Any]:
    """The rows are the array itself, the one array of objects in an envelope, or a lone object."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    arrays = [
        value for value in whole.values() if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    is_envelope = len(arrays) == 1 and set(map(_column, whole)).isdisjoint(chain(*layouts))
    return arrays[0] if is_envelope else [whole]


def _json_row(place: str, value: Any, layouts: Sequence[Layout]) -> Row:
    if isinstance(value, Exception):
        return Row(
            place, problem=f"not valid JSON ({getattr(value, 'msg', value)}): put one object on each line."
        )
    if not isinstance(value, dict):
        return Row(place, problem=f"not a JSON object: give each row {_named(layouts)}.")
    values = {_column(key): item for key, item in value.items()}
    missing = _missing(values, layouts)
    return Row(place, values, f"no {missing[0]!r} key: add it." if missing else None)


def _find_header(path: Path, lines: Sequence[str], layouts: Sequence[Layout]) -> tuple[int, str, list[str]]:
    """The header is the first line that names a layout's columns, under whichever delimiter shows them."""
    for index, line in enumerate(lines[:_HEADER_SEARCH_LINES]):
        for delimiter in "\t" + _DELIMITERS if content_suffix(path) == ".tsv" else _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            columns = [_column(cell) for cell in cells]
            if not _missing(columns, layouts):
                repeated = [name for name in columns if name and columns.count(name) > 1]
                if repeated:
                    raise InputError(f"{path} has two columns named {repeated[0]!r}: rename one.")
                return index, delimiter, columns
    raise InputError(f"{path} has no header that names {_named(layouts)}: add one.")


def _table_rows(path: Path, text: str, layouts: Sequence[Layout]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = list(io.StringIO(text))
    header, delimiter, columns = _find_header(path, lines, layouts)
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
