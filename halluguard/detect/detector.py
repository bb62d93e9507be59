"""Check answers: plan each claim's evidence, score the claims, and give verdicts."""

import hashlib
import json
import math
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from halluguard.detect.plan import Plan, Planner, Task
from halluguard.detect.probe import SHIPPED, Probe, load_probes, locate
from halluguard.detect.verdicts import Scored, judge
from halluguard.errors import InputError, ProbeError
from halluguard.lm.names import Precision
from halluguard.results import Basis, Check, Verdict

if TYPE_CHECKING:
    from halluguard.detect.reader import StateSource
    from halluguard.detect.scorer import Scorer

_ROWS_AT_ONCE = 256


class Detector:
    """Reads each claim of an answer through a local model. Safe under threads.

    Args:
        probe: A folder written by `fit` or `calibrate`, or its id on the Hugging Face Hub. It replaces the
            shipped probe of each basis that it holds.
        device: "cpu", "cuda" or "mps"; by default the best at hand.
        precision: "fp32", "bf16", "fp16", "int8" or "4bit"; by default what is fast on the device.
    """

    def __init__(
        self,
        probe: str | Path | None = None,
        device: str | None = None,
        *,
        precision: Precision | None = None,
    ) -> None:
        self._own_probes = load_probes(locate(probe)) if probe is not None else {}
        self._device, self._precision = device, precision
        self._scorers: dict[Basis, Scorer] = {}
        self._lock = threading.Lock()

    @cached_property
    def probes(self) -> dict[Basis, Probe]:
        return load_probes(SHIPPED) | self._own_probes

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What decides the results, as plain JSON."""
        described = json.dumps([probe.description() for probe in self.probes.values()])
        return {"probes": hashlib.sha256(described.encode()).hexdigest()[:16], "precision": self._precision}

    def check(
        self,
        answer: str,
        question: str | None = None,
        context: Any = None,
        samples: Sequence[str] | None = None,
        *,
        sources: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Check:
        """Judge one answer.

        Args:
            answer: The text to check; markdown is understood.
            question: What it answers. It gives the claims their sense and is never evidence.
            context: Text, passages or JSON data that is the whole truth: an unsupported claim is wrong.
            samples: Other answers of the same model, for claims that have no document.
            sources: Passages that are part of the truth: a claim they never touch is judged without them.
            timeout: Seconds after which no more claims are read. The rest are `unchecked`.
        """
        deadline = _deadline(timeout)
        row = {
            "answer": answer,
            "question": question,
            "context": context,
            "samples": samples,
            "sources": sources,
        }
        return self._judge([Planner().plan(row)], deadline)[0]

    def check_many(self, rows: Iterable[Mapping[str, Any]], *, timeout: float | None = None) -> list[Check]:
        """Judge dicts with `check`'s argument names as keys. A bad row is `unchecked`, with the reason."""
        deadline = _deadline(timeout)
        return [check for plans in planned(rows) for check in self._judge(plans, deadline)]

    def score(self, tasks: Sequence[Task], deadline: float = math.inf) -> dict[Task, Scored]:
        """Return the uncalibrated score of each claim that was read in time."""
        scores: dict[Task, Scored] = {}
        for basis in Basis:
            readable = [task for task in tasks if task.basis == basis and not task.obstacle]
            if readable and time.monotonic() < deadline:
                for step in self.scorer(basis).score(readable):
                    scores |= step
                    if time.monotonic() >= deadline:
                        break
        return scores

    def scorer(self, basis: Basis) -> "Scorer":
        """A basis's model is fetched only when a claim needs it."""
        from halluguard.detect.scorer import Scorer

        with self._lock:
            if basis not in self._scorers:
                probe = self.probes[basis]
                self._scorers[basis] = Scorer(probe, self.model_for(probe))
            return self._scorers[basis]

    def model_for(self, probe: Probe) -> "StateSource":
        from halluguard.lm.model import shared_model

        return shared_model(
            probe.model.name, revision=probe.model.revision, device=self._device, precision=self._precision
        )

    def _judge(self, plans: Sequence[Plan], deadline: float) -> list[Check]:
        tasks = [task for plan in plans for task in plan.tasks]
        scores = self._score_for_verdicts(tasks, deadline)
        # What partial evidence does not support may still be a general fact.
        strictest = min(band.pass_below for band in self.probes[Basis.CONTEXT].calibration.bands)
        doubted = {
            task: task.as_general_fact
            for task in tasks
            if task.as_general_fact and task in scores and scores[task].score >= strictest
        }
        scores |= self._score_for_verdicts(list(doubted.values()), deadline)
        known = {task: fact for task, fact in doubted.items() if self._passes(fact, scores)}
        plans = [replace(plan, tasks=[known.get(task, task) for task in plan.tasks]) for plan in plans]
        calibrations = {basis: probe.calibration for basis, probe in self.probes.items()}
        return [judge(plan, scores, calibrations) for plan in plans]

    def _passes(self, task: Task, scores: Mapping[Task, Scored]) -> bool:
        calibration = self.probes[task.basis].calibration
        return task in scores and calibration.verdict([scores[task].score]) == Verdict.PASSED

    def _score_for_verdicts(self, tasks: Sequence[Task], deadline: float) -> dict[Task, Scored]:
        for basis in {task.basis for task in tasks}:
            calibrated_at = self.probes[basis].model.precision
            if (calibrated_at == "4bit") != (self._precision == "4bit"):
                raise ProbeError(
                    f"The {basis} probe was calibrated at {calibrated_at}, and 4-bit weights shift scores: "
                    "use that precision, or calibrate a probe at this one."
                )
        return self.score(tasks, deadline)


def planned(rows: Iterable[Mapping[str, Any]], at_once: int = _ROWS_AT_ONCE) -> Iterator[list[Plan]]:
    if isinstance(rows, str | Mapping):
        raise InputError("Pass a list of rows, each a dict with an 'answer'.")
    planner = Planner()

    def plan(row: Mapping[str, Any]) -> Plan:
        try:
            return planner.plan(row)
        except InputError as error:
            return Plan("", obstacle=str(error))

    remaining = iter(rows)
    while batch := list(islice(remaining, at_once)):
        yield [plan(row) for row in batch]


def _deadline(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout
