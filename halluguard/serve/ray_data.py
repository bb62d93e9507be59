"""Check and refine datasets on Ray Data. Each actor holds its own models; Ray redoes a dead one's rows."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from operator import attrgetter
from typing import Any
from unittest.mock import patch

import pyarrow  # type: ignore[import-untyped]
import ray.data

from halluguard.detect import Detector
from halluguard.errors import HalluGuardError, InputError, ModelError
from halluguard.refine import Refiner
from halluguard.refine.refiner import require_prompt
from halluguard.serve.cluster import Share

Values = dict[str, Any]
Work = Callable[[list[Values]], list[Values]]

COLUMN = "halluguard"
_ROWS_AT_ONCE = 32


def check(
    rows: ray.data.Dataset, *, workers: int, num_cpus: float = 1, num_gpus: float = 0, **options: Any
) -> ray.data.Dataset:
    """Add a `halluguard` column with each row's check as JSON. `options` go to `Detector`."""

    def start() -> Work:
        detector = Detector(**options)
        return lambda batch: [result.to_dict() for result in detector.check_many(batch)]

    columns = ("answer", "question", "context", "samples")
    return _add_results(rows, start, columns, workers, Share(num_cpus, num_gpus))


def refine(
    rows: ray.data.Dataset, *, workers: int, num_cpus: float = 1, num_gpus: float = 0, **options: Any
) -> ray.data.Dataset:
    """Add a `halluguard` column with the refinement of each `prompt` as JSON. `options` go to `Refiner`."""

    def start() -> Work:
        refiner = Refiner(**options)

        def work(batch: list[Values]) -> list[Values]:
            errors = [_error_in(row["prompt"]) for row in batch]
            prompts = [row["prompt"] for row, error in zip(batch, errors, strict=True) if not error]
            results = iter(refiner.refine_many(prompts))
            return [error or next(results).to_dict() for error in errors]

        return work

    return _add_results(rows, start, ("prompt",), workers, Share(num_cpus, num_gpus))


def _error_in(prompt: object) -> Values | None:
    try:
        require_prompt(prompt)
    except InputError as error:
        return {"error": str(error)}
    return None


def _add_results(
    rows: ray.data.Dataset, start: Callable[[], Work], columns: Sequence[str], workers: int, share: Share
) -> ray.data.Dataset:
    start()  # A bad option is refused here, not in every actor.

    def add(work: Callable[[], Work], table: pyarrow.Table) -> pyarrow.Table:
        if columns[0] not in table.column_names or COLUMN in table.column_names:
            raise InputError(f"The dataset needs a column named {columns[0]!r}, and none named {COLUMN!r}.")
        batch = table.select([name for name in columns if name in table.column_names]).to_pylist()
        return table.append_column(COLUMN, pyarrow.array(map(json.dumps, work()(batch)), pyarrow.string()))

    return _on_actors(rows, start, add, _ROWS_AT_ONCE, workers, share)


def map_in_order(
    start: Callable[[], Work], batches: Sequence[list[Values]], *, workers: int, share: Share
) -> Iterator[list[Values]]:
    """Yield the results of each batch. Batches stay whole, so the passes are those of a single process."""

    def replace(work: Callable[[], Work], table: pyarrow.Table) -> pyarrow.Table:
        try:
            outcome: list[Values] | str = work()(json.loads(table["item"][0].as_py()))
        except HalluGuardError as error:
            outcome = str(error)
        return pyarrow.table({"item": [json.dumps(outcome)]})

    logging.getLogger("ray.data").setLevel(logging.ERROR)
    # As JSON, because a file's cells can be of any type and an Arrow column has one.
    items = ray.data.from_items([json.dumps(batch) for batch in batches], override_num_blocks=len(batches))
    items.context.execution_options.preserve_order = True
    items.context.enable_progress_bars = False
    with _actor_arguments_by_value():
        for row in _on_actors(items, start, replace, 1, workers, share).iter_rows():
            outcome = json.loads(row["item"])
            if isinstance(outcome, str):
                raise ModelError(outcome)
            yield outcome


def _actor_arguments_by_value() -> AbstractContextManager[object]:
    """Ray Data passes them through the object store, and Ray's core then logs that a restart may fail."""
    return patch.multiple(
        "ray.data._internal.execution.operators.actor_pool_map_operator.ActorPoolMapOperator",
        create=True,
        _data_context_ref=property(attrgetter("data_context")),
        _map_transformer_ref=property(attrgetter("_map_transformer")),
    )


def _on_actors(
    rows: ray.data.Dataset,
    start: Callable[[], Work],
    step: Callable[[Callable[[], Work], pyarrow.Table], pyarrow.Table],
    batch_size: int,
    workers: int,
    share: Share,
) -> ray.data.Dataset:
    class HalluGuard:
        def __init__(self) -> None:
            # Started by the first batch, because Ray would restart an actor whose constructor fails.
            self._work = cache(start)

        def __call__(self, table: pyarrow.Table) -> pyarrow.Table:
            return step(self._work, table)

    return rows.map_batches(
        HalluGuard,
        batch_size=batch_size,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=workers),
        **share._asdict(),
    )
