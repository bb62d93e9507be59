"""Write a file whole or not at all, and refuse stored things that are damaged or too new."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from halluguard.errors import HalluGuardError, InputError

Stored = TypeVar("Stored")


class _NewerFormat(Exception):
    pass


def write_whole(path: Path, data: bytes) -> None:
    """Safe where several processes write the same file: each stages its own copy."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".", suffix=".partial") as staging:
            partial = Path(staging, f"{path.name}.partial")
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path} ({error.strerror}): free some space, or choose another folder."
        ) from error


def write_description(path: Path, fields: Mapping[str, Any]) -> None:
    write_whole(path, f"{json.dumps(fields, indent=1)}\n".encode())


def read_description(path: Path, newest_format: int) -> dict[str, Any]:
    """Call inside `refusing_damage`."""
    fields: dict[str, Any] = json.loads(path.read_bytes())
    if fields["format_version"] > newest_format:
        raise _NewerFormat(f"format {fields['format_version']}, and this release reads up to {newest_format}")
    return fields


def restore(kind: type[Stored], fields: Mapping[str, Any]) -> Stored:
    """Build a dataclass, so that a wrong type is met now and not in the middle of a request."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


@contextmanager
def refusing_damage(what: str, refusal: type[HalluGuardError]) -> Iterator[None]:
    """`what` opens the message, as in "The probe in mine"."""
    try:
        yield
    except _NewerFormat as error:
        raise refusal(f"{what} has {error}: upgrade halluguard-middleware.") from None
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise refusal(f"{what} is damaged ({cause}): copy or make it again.") from error
