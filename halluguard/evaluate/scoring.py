"""Score one question's answers: against the reference, by the detector and by the judge."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from halluguard.errors import ModelError
from halluguard.evaluate.accuracy import is_correct
from halluguard.evaluate.folder import RunFolder, RunStopped
from halluguard.evaluate.judges.protocol import Graded, Judge, Judgement
from halluguard.evaluate.models import Usage
from halluguard.evaluate.questions import Question
from halluguard.guard.stages import DetectorLike

logger = logging.getLogger("halluguard")
Row = dict[str, Any]


class Scorer:
    """An answer that several arms give is scored once, so it has the same scores in each."""

    def __init__(self, folder: RunFolder, judge: Judge | None, detector: DetectorLike | None) -> None:
        self._folder, self._judge, self._detector = folder, judge, detector
        self._judge_usage: dict[str, Usage] = {}
        self._is_ready = False
        self._refusal: str | None = None
        self._lock = threading.Lock()

    @property
    def judge_usage(self) -> Usage:
        return sum(self._judge_usage.values(), Usage())

    def require_judge(self) -> None:
        """Call before anything is paid for. A run with nothing left to do never gets here."""
        with self._lock:
            if self._judge and not self._is_ready and not self._refusal:
                try:
                    self._judge.require_ready()
                    self._is_ready = True
                except ModelError as error:
                    self._refusal = str(error)
        if self._refusal:
            raise RunStopped(self._refusal)

    def measure(self, row: Row, question: Question) -> None:
        row["correct"] = is_correct(row["answer"], question)
        if self._detector is None:
            return
        detector, evidence = self._detector, {"question": question.text, "context": list(question.context)}
        row |= {"verdict": None, "risk": None, "claims": []}
        try:
            check = self._folder.once(
                ["risk", detector.settings, row["answer"], evidence],
                lambda: detector.check(
                    row["answer"], question.text, list(question.context) or None
                ).to_dict(),
            ).value
        except RunStopped:
            raise
        except Exception as error:
            logger.warning("Some answers have no risk, because the detector failed: %s", describe(error))
            if isinstance(error, ModelError):
                self._detector = None  # Each further row would wait for the same download.
        else:
            row |= {key: check[key] for key in ("verdict", "risk", "claims")}

    def judge(self, row: Row, question: Question, control: Row | None) -> None:
        """`control` is the control's row for the same prompt, already judged."""
        if (judge := self._judge) is None:
            return
        graded = self._once(judge.grade, question, row["answer"])
        row |= {"hi": graded["hi"], "cqs": graded["cqs"], "reason": graded.get("reason")}
        if control and control["hi"] is not None:
            row["wr"] = self._win(judge, question, _graded(row), _graded(control))
        if row["descriptions"]:
            rated = self._once(judge.rate, question, row["descriptions"])
            row |= {"relevance": rated["relevance"], "coherence": rated["coherence"]}

    def _win(self, judge: Judge, question: Question, own: Graded, other: Graded) -> float:
        """A judge that prefers whichever answer comes first gives only ties."""
        if own["answer"].strip() == other["answer"].strip():
            return 0.5
        lead = self._once(judge.compare, question, own, other)["first"]
        lead -= self._once(judge.compare, question, other, own)["first"]
        return 0.5 if lead == 0 else float(lead > 0)

    def _once(self, ask: Callable[..., Judgement], question: Question, *judged: object) -> Judgement:
        assert self._judge is not None

        def work() -> Judgement:
            self.require_judge()
            return ask(question, *judged)

        asked = [ask.__name__, question.text, question.references, question.context, judged]
        judgement: Judgement = self._folder.once([self._judge.settings, asked], work).value
        self._judge_usage[repr(asked)] = Usage(**judgement.get("usage", {}))
        return judgement


def describe(error: Exception) -> str:
    is_ours = type(error).__module__.startswith("halluguard.")
    return str(error) if is_ours else f"{type(error).__name__}: {error}"


def _graded(row: Row) -> Graded:
    return Graded(answer=row["answer"], hi=row["hi"], cqs=row["cqs"])
