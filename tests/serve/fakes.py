"""Parts without models, and a real server around them."""

import threading
import time
from contextlib import contextmanager
from typing import ClassVar

from halluguard import Basis, Check, Claim, Refinement, Verdict
from halluguard.detect.plan import Planner
from halluguard.lm.batching import abandoned
from halluguard.results import Edit, Evidence
from halluguard.serve.parts import Parts
from halluguard.serve.server import Server
from halluguard.serve.settings import Settings


class Refiner:
    settings: ClassVar = {}

    def __init__(self):
        self.calls = []

    def refine(self, text, history=None):
        self.calls.append((text, history))
        start = text.find("teh")
        edits = (Edit(start, start + 3, "teh", "the", 2),) if start >= 0 else ()
        return Refinement(text, text.replace("teh", "the", 1), 2 * len(edits), edits)


class Detector:
    """Reads its input as the real one does, and flags a claim that no passage holds word for word."""

    settings: ClassVar = {}

    def __init__(self):
        self.calls, self.failure = [], None
        self.may_finish = threading.Event()
        self.may_finish.set()

    def check(self, answer, **given):
        self.calls.append({"answer": answer, **given})
        unwanted = abandoned.get() or threading.Event()
        wait_until(lambda: self.may_finish.is_set() or unwanted.is_set())
        if self.failure:
            raise self.failure
        plan = Planner().plan({"answer": answer, **given})
        if plan.obstacle:
            return Check(Verdict.UNCHECKED, None, plan.obstacle)
        claims = tuple(_claim(plan.answer, task) for task in plan.tasks)
        worst = max(claims, key=lambda claim: claim.risk)
        return Check(worst.verdict, worst.risk, None, claims)


def _claim(answer, task):
    start, end = task.claim.start, task.claim.end
    sentences = task.index.ranked(task.window, task.claim) if task.window else []
    evidence = Evidence(sentences[0].passage, sentences[0].text) if sentences else None
    is_held = evidence and evidence.text == answer[start:end]
    risk, verdict = (0.1, Verdict.PASSED) if is_held else (0.9, Verdict.FLAGGED)
    return Claim(answer[start:end], start, end, risk, verdict, Basis(task.basis), None, evidence)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextmanager
def serving(parts=None, **settings):
    """Yield a running server on a free loopback port, with its `refiner` and `detector`."""
    parts = parts or Parts(Refiner(), Detector())
    server = Server(parts, Settings(**{"preload": "none"} | settings), port=0)
    server.refiner, server.detector = parts.refiner, parts.detector
    server.thread = threading.Thread(target=server.run, daemon=True)
    server.thread.start()
    try:
        yield server
    finally:
        server.stop()
        server.thread.join()
