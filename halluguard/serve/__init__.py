"""One set of models for many applications. Importing this package loads no torch."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from halluguard.serve.remote import RemoteDetector, RemoteRefiner

__all__ = ["RemoteDetector", "RemoteRefiner"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from halluguard.serve import remote

    return getattr(remote, name)
