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
    work: Callable[[list[Values]], list[Values]],
    show: Callable[[Values, Values], None],
    *,
    at_once: int,
    as_json: bool,
) -> None:
    """`work` maps values to results, and `show` prints one. Bad rows raise once the others are done."""
    bad = []
    with progress(label, len(rows)) as advance:
        for start in range(0, len(rows), at_once):
            batch = rows[start : start + at_once]
            results = iter(work([row.values for row in batch if not row.problem]))
            bad += [row for row in batch if row.problem]
            with tqdm.external_write_mode():
                for row in batch:
                    result = {"error": f"{row.place}: {row.problem}"} if row.problem else next(results)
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
            if not row.place:
                raise
            return replace(row, problem=row.problem or str(error))
        return row

    return [vetted(row) for row in rows]
