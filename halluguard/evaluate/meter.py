"""One row's view of the models. It counts what the row takes, and repeats no step that the folder holds."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from pydantic import TypeAdapter

from halluguard.chat import Message, Reply
from halluguard.evaluate.folder import RunFolder
from halluguard.evaluate.models import Model, Usage
from halluguard.guard.stages import DetectorLike, RefinerLike
from halluguard.results import Check, Refinement

Value = TypeVar("Value", Reply, Refinement, Check)
_READERS: dict[type, TypeAdapter[Any]] = {kind: TypeAdapter(kind) for kind in (Reply, Refinement, Check)}


class Meter:
    """Stands in for the chat model. A row is charged for a reused step as if it had taken it alone."""

    def __init__(self, folder: RunFolder, model: Model) -> None:
        self.usage = Usage()
        self.errors: list[Exception] = []
        """Every failure, since the guard and the chains carry on after one and a measurement must not."""
        self._folder, self._model = folder, model
        model.prepare()
        self._started, self._saved_seconds = time.perf_counter(), 0.0
        self._draws: Counter[str] = Counter()
        self._lock = threading.Lock()

    @property
    def seconds(self) -> float:
        return max(0.0, time.perf_counter() - self._started + self._saved_seconds)

    def complete(self, messages: Sequence[Message], *, temperature: float | None = None) -> Reply:
        request = [self._model.settings, [dict(message) for message in messages], temperature or 0.0]
        draw = 0
        if temperature:
            with self._lock:
                self._draws[json.dumps(request)] += 1
                draw = self._draws[json.dumps(request)]
        reply = self.step(
            Reply, [request, draw], lambda: self._model.complete(messages, temperature=temperature)
        )
        with self._lock:
            self.usage += self._model.usage(reply)
        return reply

    def step(self, kind: type[Value], identity: object, work: Callable[[], Value]) -> Value:
        started = time.perf_counter()
        try:
            step = self._folder.once([kind.__name__, identity], lambda: asdict(work()))
        except Exception as error:
            self.errors.append(error)
            raise
        with self._lock:
            self._saved_seconds += step.seconds - (time.perf_counter() - started)
        value: Value = _READERS[kind].validate_python(step.value)
        return value


@dataclass(frozen=True)
class MeteredRefiner:
    meter: Meter
    refiner: RefinerLike

    @property
    def settings(self) -> dict[str, Any]:
        return self.refiner.settings

    def refine(self, text: str, history: Any = ()) -> Refinement:
        identity = [self.settings, text, list(history)]
        return self.meter.step(Refinement, identity, lambda: self.refiner.refine(text, history=history))


@dataclass(frozen=True)
class MeteredDetector:
    meter: Meter
    detector: DetectorLike

    @property
    def settings(self) -> dict[str, Any]:
        return self.detector.settings

    @property
    def probes(self) -> Any:
        """The guard holds a second look to a margin from their thresholds."""
        return getattr(self.detector, "probes", {})

    def check(self, answer: str, *arguments: Any, **evidence: Any) -> Check:
        identity = [self.settings, answer, arguments, evidence]
        return self.meter.step(Check, identity, lambda: self.detector.check(answer, *arguments, **evidence))
