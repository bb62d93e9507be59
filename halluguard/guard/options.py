"""What a caller can set for one call."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from halluguard.errors import InputError


@dataclass(frozen=True)
class CallOptions:
    context: Any = None
    """The whole truth for this answer: a string, a list of strings, or JSON data."""
    skip: bool = False

    def __post_init__(self) -> None:
        # Found now, a mistake costs no request and is not taken for a failure of the detector.
        try:
            json.dumps(self.context)
        except (TypeError, ValueError) as error:
            raise InputError(f"context must be a string, a list of strings or JSON data: {error}.") from error
        if not isinstance(self.skip, bool):
            raise InputError(f"skip must be true or false, not {self.skip!r}.")

    @classmethod
    def parse(cls, value: object) -> "CallOptions":
        if value is None:
            return cls()
        if not isinstance(value, Mapping) or not value.keys() <= {"context", "skip"}:
            raise InputError(
                'The halluguard option takes {"context": ...} or {"skip": true}, and nothing else.'
            )
        return cls(**value)

    @property
    def has_context(self) -> bool:
        passages = self.context if isinstance(self.context, list | tuple) else [self.context]
        return any(passage.strip() if isinstance(passage, str) else passage for passage in passages)
