"""Turn a command's text or file into rows."""

import sys
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from halluguard.cli.terminal import complain
from halluguard.errors import InputError
from halluguard.rows import (
    Layout,
    Row,
    cell_items,
    read_records,
    read_rows,
    read_stream,
    read_text,
    require_usable,
    vetted,
)

Values = dict[str, Any]
Require = Callable[[Values], object]
"""Raises `InputError` for a row that cannot be used."""

_LIST_COLUMNS = ("context", "samples")
_MOST_BYTES_A_CHARACTER = 4
_MOST_ROWS_NAMED = 10


def gather(
    column: str, text: str | None, file: Path | None, require: Require = lambda _: None, **defaults: Any
) -> list[Row]:
    """Return the rows of `file`, or one row for `text`. `defaults` fill the cells that a row leaves empty."""
    if text is not None and file is None:
        if Path(text).suffix and _is_file(Path(text)):
            raise InputError(f"{text} is a file: give its rows with --input, or its text on standard input.")
        values = defaults | {column: read_stream(sys.stdin.buffer, "Standard input") if text == "-" else text}
        require(values)
        return [Row("", values)]
    if file is None or text is not None:
        raise InputError(f"Give either the {column} as text, or --input FILE with a column named {column!r}.")
    rows = (
        replace(row, values=defaults | {column: row.values.get(column)} | _filled(row.values, defaults))
        for row in read_rows(file, [column])
    )
    return vetted(rows, require)


def read_passages(files: Sequence[Path] | None) -> list[str] | None:
    from halluguard.detect.plan import MAX_EVIDENCE_CHARACTERS

    passages = []
    for file in files or ():
        passages.append(read_text(file, MAX_EVIDENCE_CHARACTERS * _MOST_BYTES_A_CHARACTER))
        if not passages[-1].strip():
            raise InputError(f"{file} is empty: give --context a file that holds the source text.")
        if sum(map(len, passages)) > MAX_EVIDENCE_CHARACTERS:
            raise InputError(
                f"With {file}, the context is over {MAX_EVIDENCE_CHARACTERS:,} characters: give less."
            )
    return passages or None


def read_history(file: Path) -> list[Values]:
    """A bad row raises, since a conversation without one of its turns means something else."""
    messages = read_records(file, ["role", "content"], ["role", "tool_calls"])
    return [message | {"role": str(message["role"]).strip().lower()} for message in messages]


def read_labelled(file: Path, *layouts: Layout) -> list[Row]:
    from halluguard.detect.plan import Planner
    from halluguard.detect.training.user_rows import as_example

    def relevant(values: Values) -> Values:
        labelled = {name: values[name] for layout in layouts for name in layout if name in values}
        return labelled | _filled(values, ("question", "group", *_LIST_COLUMNS))

    rows = (replace(row, values=relevant(row.values)) for row in read_rows(file, *layouts))
    planner = Planner()
    return vetted(rows, lambda values: as_example(values, planner))


@contextmanager
def usable(file: Path, rows: Sequence[Row]) -> Iterator[list[Values]]:
    """Name the bad rows before long work starts, yield the others, and fail once that work is saved."""
    require_usable(file, rows)
    bad = [row for row in rows if row.problem]
    for row in bad[:_MOST_ROWS_NAMED]:
        complain(f"{file}, {row.place} is left out: {row.problem}")
    yield [row.values for row in rows if not row.problem]
    if bad:
        raise InputError(f"{len(bad)} of {len(rows)} rows of {file} were left out.")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # Too long for a name.
        return False


def _filled(values: Mapping[str, Any], columns: Container[str]) -> Values:
    """Keep the filled cells of `columns`, and read the lists that a table holds as text."""
    return {
        name: cell_items(cell) if name in _LIST_COLUMNS and isinstance(cell, str) else cell
        for name, cell in values.items()
        if name in columns and cell is not None and not (isinstance(cell, str) and not cell.strip())
    }
