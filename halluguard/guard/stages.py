"""The refiner and the detector as the pipeline runs them: traced, and never fatal to a call."""

import hashlib
import json
import logging
import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from halluguard.errors import HalluGuardError, InputError
from halluguard.guard.tracing import span
from halluguard.results import Check, Refinement, Verdict

logger = logging.getLogger("halluguard")
DETECTOR_FAILED = "The detector failed"
"""How the reason of such an `unchecked` answer begins."""
_REMEMBERED_TURNS = 256


class RefinerLike(Protocol):
    @property
    def settings(self) -> dict[str, Any]: ...

    def refine(self, text: str, history: Any = ...) -> Refinement: ...


class DetectorLike(Protocol):
    @property
    def settings(self) -> dict[str, Any]: ...

    def check(
        self,
        answer: str,
        question: str | None = None,
        context: Any = None,
        samples: Any = None,
        *,
        sources: Any = None,
        timeout: float | None = None,
    ) -> Check: ...


class Finding(NamedTuple):
    text: str
    check: Check
    error: Exception | None = None


class Stages:
    def __init__(
        self, refiner: RefinerLike | None, detector: DetectorLike | None, timeout: float | None
    ) -> None:
        for name, part, method in (("refiner", refiner, "refine"), ("detector", detector, "check")):
            if part is not None and (isinstance(part, type) or not hasattr(part, method)):
                raise InputError(f"{name} must be a {name.capitalize()}() or None, not {part!r}.")
        if timeout is not None and not (isinstance(timeout, int | float) and timeout >= 0):
            raise InputError(f"timeout must be a number of seconds or None, not {timeout!r}.")
        if refiner is not None and detector is not None and hasattr(refiner, "vetted_by"):
            refiner = refiner.vetted_by(detector)
        self.refiner, self.detector, self.timeout = refiner, detector, timeout
        self._recent: OrderedDict[bytes, Refinement] = OrderedDict()
        self._lock = threading.Lock()

    def refine(self, text: str, history: Sequence[dict[str, str]], *, resumed: bool) -> Refinement | None:
        """A `resumed` turn, such as a later step of a tool loop, reuses the refinement that it began with."""
        if self.refiner is None:
            return None
        turn = hashlib.sha256(json.dumps([history, text]).encode()).digest()
        if resumed and (known := self._recent.get(turn)):
            return known
        try:
            with span("refine") as attributes:
                refinement = self.refiner.refine(text, history=history)
                attributes.update(stage=refinement.stage, edits=len(refinement.edits))
        except Exception as error:
            log_failure("The refiner failed, so the prompt goes through as it was typed", error)
            refinement = Refinement(text, text)
        with self._lock:
            self._recent[turn] = refinement
            self._recent.move_to_end(turn)
            if len(self._recent) > _REMEMBERED_TURNS:
                self._recent.popitem(last=False)
        return refinement

    def nothing_to_check(self, text: str) -> Finding | None:
        """Return the finding where it takes no work, and so no thread."""
        if self.detector is None:
            return Finding(text, Check(Verdict.UNCHECKED, None, "The detector is turned off."))
        if not text.strip():
            return Finding(text, Check(Verdict.UNCHECKED, None, "The reply holds no text."))
        return None

    def check(self, text: str, **evidence: Any) -> Finding:
        """Judge what `nothing_to_check` leaves. `evidence` holds the detector's arguments by name."""
        assert self.detector is not None
        given = {name: value for name, value in evidence.items() if value}
        if self.timeout is not None:
            given["timeout"] = self.timeout
        try:
            with span("check") as attributes:
                check = self.detector.check(text, **given)
                attributes.update(verdict=str(check.verdict), risk=check.risk, claims=len(check.claims))
        except Exception as error:
            return Finding(text, Check(Verdict.UNCHECKED, None, log_failure(DETECTOR_FAILED, error)), error)
        return Finding(text, check)


def log_failure(what: str, error: Exception) -> str:
    """Log one line and return it. Other packages' messages can quote the text, so they need DEBUG."""
    cause = str(error) if isinstance(error, HalluGuardError) else f"{type(error).__name__}."
    logger.warning("%s: %s", what, cause, exc_info=error if logger.isEnabledFor(logging.DEBUG) else None)
    return f"{what}: {cause}"
