"""Every error that the package raises on purpose. Each message is one line that says what to do."""

from typing import Any


class HalluGuardError(Exception):
    """Base class of the errors below."""


class InputError(HalluGuardError, ValueError):
    """The caller passed something that cannot be used."""


class ModelError(HalluGuardError):
    """A local or hosted model could not be loaded or reached."""


class SetupError(ModelError):
    """A model's name, key, address or files are at fault, so other calls would fail in the same way."""


class BusyError(HalluGuardError):
    """A queue for the models is full. The same call can succeed later."""


class ProbeError(HalluGuardError):
    """A probe is missing, damaged, too new, or made for another model."""


class FlaggedError(HalluGuardError):
    """A guard with `on_flag="raise"` stopped an answer.

    The message is safe to show. `report` quotes the answer, so it is for the application alone.
    """

    def __init__(self, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report = report or {}
