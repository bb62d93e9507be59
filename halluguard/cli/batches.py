"""Run a command over its rows, printing each result in its row's place as soon as it is ready."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tqdm import tqdm

from halluguard.cli import render
from halluguard.cli.terminal import progress
from halluguard.errors import InputError
from halluguard.rows import Row

Values = dict[str, Any]


def run_rows(
    label: str,
    rows: Sequence[Row],
    work: Callable[[list[Values]], Sequence[Values | InputError]],
    show: Callable[[Values, Values], None],
    *,
    at_once: int,
    as_json: bool,
) -> None:
    """`work` gives each row a result or an error, and `show` prints a result. Bad rows raise at the end."""
    bad = []
    with progress(label, len(rows)) as advance:
        for start in range(0, len(rows), at_once):
            batch = rows[start : start + at_once]
            results = iter(work([row.values for row in batch if not row.problem]))
            with tqdm.external_write_mode():
                for row in batch:
                    result = InputError(row.problem) if row.problem else next(results)
                    if isinstance(result, InputError):
                        bad.append(row := _failed(row, result))
                        result = {"error": f"{row.place}: {row.problem}"}
                    if as_json:
                        print(json.dumps(result), flush=True)
                    else:
                        render.heading(row.place, row.problem)
                        if not row.problem:
                            show(row.values, result)
            advance(len(batch))
    if bad:
        raise InputError(
            f"{len(bad)} of {len(rows)} rows could not be used. {bad[0].place}: {bad[0].problem}"
        )


def with_usable_prompts(rows: Sequence[Row]) -> list[Row]:
    """Give a problem to each row of a file whose prompt the refiner would refuse."""
    from halluguard.refine.refiner import require_prompt

    def vetted(row: Row) -> Row:
        try:
            require_prompt(row.values["prompt"])
        except InputError as error:
            return _failed(row, error)
        return row

    return [vetted(row) for row in rows]


def _failed(row: Row, error: InputError) -> Row:
    """A file's other rows go on. Text from the command line has no others."""
    if not row.place:
        raise error
    return replace(row, problem=row.problem or str(error))
