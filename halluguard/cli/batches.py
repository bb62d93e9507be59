"""Run a command over its rows, printing each result in its row's place as soon as it is ready."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from tqdm import tqdm

from halluguard.cli import render
from halluguard.cli.inputs import Values
from halluguard.cli.terminal import progress
from halluguard.errors import InputError
from halluguard.rows import Row

Work = Callable[[list[Values]], Sequence[Values | InputError]]
Show = Callable[[Values, Values], None]

_ROWS_AT_ONCE = 32


def run_rows(label: str, rows: Sequence[Row], work: Work, show: Show, *, at_once: int, as_json: bool) -> None:
    """`work` gives each row a result or an error, and `show` prints a result. Bad rows raise at the end."""
    _run(label, rows, partial(map, work), show, at_once, as_json)


def run_rows_on_workers(
    label: str,
    rows: Sequence[Row],
    start: Callable[[], Callable[[list[Values]], list[Values]]],
    show: Show,
    *,
    as_json: bool,
    workers: int | None,
    device: str | None,
) -> None:
    """Like `run_rows`, with the work that `start` makes: here, or in each of `workers` Ray actors."""
    work = start()  # Also on Ray's behalf, so that a bad option is refused before a cluster starts.
    if workers is None:
        return run_rows(label, rows, work, show, at_once=_ROWS_AT_ONCE, as_json=as_json)
    from halluguard.serve.cluster import connected, share_of_each

    with connected():
        from halluguard.serve.ray_data import map_in_order

        spread = partial(map_in_order, start, workers=workers, share=share_of_each(workers, device))
        _run(label, rows, spread, show, _ROWS_AT_ONCE, as_json)


def _run(
    label: str,
    rows: Sequence[Row],
    work_on_each: Callable[[list[list[Values]]], Iterable[Sequence[Values | InputError]]],
    show: Show,
    at_once: int,
    as_json: bool,
) -> None:
    batches = [rows[start : start + at_once] for start in range(0, len(rows), at_once)]
    usable = [[row.values for row in batch if not row.problem] for batch in batches]
    bad = []
    with progress(label, len(rows)) as advance:
        for batch, results in zip(batches, map(iter, work_on_each(usable)), strict=True):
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


def _failed(row: Row, error: InputError) -> Row:
    """A file's other rows go on. Text from the command line has no others."""
    if not row.place:
        raise error
    return replace(row, problem=str(error))
