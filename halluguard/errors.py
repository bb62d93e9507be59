"""Every error that the package raises on purpose. Each message is one line that says what to do."""


class HalluGuardError(Exception):
    """Base class of the errors below."""


class InputError(HalluGuardError, ValueError):
    """The caller passed something that cannot be used."""


class ModelError(HalluGuardError):
    """A local or hosted model could not be loaded or reached."""


class ProbeError(HalluGuardError):
    """A probe is missing, damaged, too new, or made for another model."""
