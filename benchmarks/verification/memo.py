"""Keep costly results on disk, so that a run resumes and a second one is quick."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from halluguard.storage import write_whole


class Memo:
    def __init__(self, cache: Path) -> None:
        self._folder = cache / "verification"
        self._folder.mkdir(parents=True, exist_ok=True)

    def map(
        self, kind: Any, compute: Callable[[list[Any]], Sequence[Any]], items: Sequence[Any], at_once: int
    ) -> list[Any]:
        """Give `compute` the items that have no result yet, in batches. Items and results are JSON."""
        paths = [
            self._folder / hashlib.sha256(json.dumps([kind, item]).encode()).hexdigest()[:32]
            for item in items
        ]
        missing = list(
            {path: item for path, item in zip(paths, items, strict=True) if not path.exists()}.items()
        )
        for start in range(0, len(missing), at_once):
            batch = dict(missing[start : start + at_once])
            for path, result in zip(batch, compute(list(batch.values())), strict=True):
                write_whole(path, json.dumps(result).encode())
        return [json.loads(path.read_text()) for path in paths]
