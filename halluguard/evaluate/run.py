"""Put every question to every arm, concurrently, and score what comes back."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any

from halluguard.errors import InputError
from halluguard.evaluate.attempt import Arm, Attempt, Prompt
from halluguard.evaluate.folder import RunFolder, RunStopped
from halluguard.evaluate.meter import Meter
from halluguard.evaluate.models import Model
from halluguard.evaluate.questions import Question
from halluguard.evaluate.scoring import Row, Scorer, describe
from halluguard.refine.sabotage import sabotage

_MOST_QUESTIONS_A_TASK = 8
_UNKNOWN_AT_FIRST = (
    "refined", "descriptions", "answer", "correct", "verdict", "risk", "claims", "hi", "cqs", "wr", "reason",
    "relevance", "coherence", "seconds", "calls", "input_tokens", "output_tokens", "cost", "notes", "error",
)  # fmt: skip


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    model: Model
    scorer: Scorer
    arms: Mapping[str, Arm | None]
    """The control comes first. None stands for answers that the questions have recorded."""
    stages: Sequence[int]
    system: str | None
    seed: int
    _stopping: threading.Event = field(default_factory=threading.Event)

    def size(self, questions: Mapping[int, Question]) -> int:
        return len(questions) * sum(len(self._arms_at(stage)) for stage in self.stages)

    def rows(
        self, questions: Mapping[int, Question], concurrency: int, advance: Callable[[int], object]
    ) -> list[Row]:
        def work(task: Sequence[tuple[int, Question]]) -> list[Row]:
            rows = []
            for number, question in task:
                for stage in self.stages:
                    for row in self._rows_of(number, question, stage):
                        rows.append(row)
                        advance(1)
            return rows

        with ThreadPoolExecutor(concurrency, thread_name_prefix="halluguard-eval") as pool:
            try:
                futures = [pool.submit(work, task) for task in _tasks(questions, concurrency)]
                for future in as_completed(futures):
                    future.result()
            finally:
                # After an error or Ctrl-C, rows under way finish and are kept, and no other starts.
                self._stopping.set()
        return [row for future in futures for row in future.result()]

    def _arms_at(self, stage: int) -> dict[str, Arm | None]:
        return {name: arm for name, arm in self.arms.items() if arm or not stage}

    def _rows_of(self, number: int, question: Question, stage: int) -> Iterator[Row]:
        prompt = Prompt(sabotage(question.text, stage, self.seed), question.context, self.system)
        control = None
        for name, arm in self._arms_at(stage).items():
            if self._stopping.is_set():
                return
            row = {"id": number, "arm": name, "stage": stage, "question": question.text}
            row |= {
                "reference": question.references,
                "numeric": question.numeric,
                "context": question.context,
            }
            row |= {"prompt": prompt.text} | dict.fromkeys(_UNKNOWN_AT_FIRST)
            with self._counting_failure(row, "answer"):
                row |= self._answer(name, arm, prompt) if arm else _recorded(question, name)
            if not row["error"]:
                self.scorer.measure(row, question)
                with self._counting_failure(row, "judge"):
                    self.scorer.judge(row, question, control)
            if name == next(iter(self.arms)):
                control = row
            yield row

    def _answer(self, name: str, arm: Arm, prompt: Prompt) -> Row:
        def work() -> Row:
            self.scorer.require_judge()
            meter = Meter(self.folder, self.model)
            try:
                attempt = arm.answer(prompt, meter)
            finally:
                if meter.errors:
                    raise meter.errors[0]
            return _columns(attempt) | {"seconds": meter.seconds}

        row: Row = self.folder.once(["answer", name, arm.settings, asdict(prompt)], work).value
        return row

    @contextmanager
    def _counting_failure(self, row: Row, step: str) -> Iterator[None]:
        try:
            yield
        except RunStopped:
            self._stopping.set()
            raise
        except Exception as error:
            row["error"] = f"{step}: {describe(error)}"


def _columns(attempt: Attempt) -> Row:
    refinement: dict[str, Any] = attempt.refinement or {}
    return {
        "answer": attempt.answer,
        "refined": refinement.get("text"),
        "descriptions": refinement.get("descriptions"),
        "notes": attempt.notes,
        **(asdict(attempt.usage) if attempt.usage else {}),
        **(attempt.check or {}),
    }


def _recorded(question: Question, arm: str) -> Row:
    if (answer := question.recorded.get(arm)) is None:
        raise InputError("None was recorded.")
    return {"answer": answer}


def _tasks(questions: Mapping[int, Question], concurrency: int) -> Iterator[list[tuple[int, Question]]]:
    """Neighbours with one context go to one worker in turn, so that a server can reuse its reading of it."""
    size = max(1, min(_MOST_QUESTIONS_A_TASK, len(questions) // concurrency))
    for _, group in groupby(questions.items(), key=lambda item: item[1].context or item[0]):
        neighbours = list(group)
        yield from (neighbours[start : start + size] for start in range(0, len(neighbours), size))
