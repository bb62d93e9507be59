"""A refiner, a detector and a chat model whose behaviour follows from the text that they are given."""

import json
import re
import threading

from halluguard import Basis, Check, Claim, Guard, Refinement, Verdict
from halluguard.chat import Reply
from halluguard.results import Evidence

CONTEXT = "The Orla bridge opened in 1962. It is 410 m long."
RIGHT = "It is 410 m long."
WRONG = "It is 940 m long."
WORSE = "It is 999 m long."
UNSURE = "She was born in 1950."
OTHER_YEAR = "She was born in 1981."
BREAKS_DETECTOR = "It is a crash site."

_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s|$)|$)", re.DOTALL)


class FakeRefiner:
    def __init__(self):
        self.settings = {"refiner": "fake"}
        self.seen = []

    def refine(self, text, history=()):
        self.seen.append((text, list(history)))
        if "explode" in text:
            raise RuntimeError(f"cannot refine {text}")
        repaired = text.replace("lnog", "long")
        descriptions = ("ViT: an image model from 2020.",) if "ViT" in text else ()
        return Refinement(text, repaired, 2 * (repaired != text), descriptions=descriptions)


class FakeDetector:
    """Its `reason` lists what it was given, so that a test can see that from another process too."""

    def __init__(self):
        self.settings = {"detector": "fake"}
        self.timeouts = []

    def check(self, answer, question=None, context=None, samples=None, *, sources=None, timeout=None):
        self.timeouts.append(timeout)
        if "crash" in answer:
            raise RuntimeError(f"cannot read {answer}")
        given = {"question": question, "context": context, "sources": sources, "samples": len(samples or ())}
        if answer.startswith("No idea"):
            return Check(Verdict.UNCHECKED, None, json.dumps(given))
        claims = tuple(_claim(found, context or sources, samples) for found in _SENTENCE.finditer(answer))
        worst = max(claims, key=lambda claim: claim.risk)
        return Check(worst.verdict, worst.risk, json.dumps(given), claims)


def _claim(found, grounded, samples):
    text, basis = found[0], Basis.CONTEXT if grounded else Basis.KNOWLEDGE
    risk = next((risk for word, risk in {"999": 0.99, "940": 0.9, "born": 0.5}.items() if word in text), 0.1)
    if samples and risk == 0.5:
        risk, basis = 0.1 if any(text in sample for sample in samples) else 0.9, Basis.SAMPLES
    verdict = Verdict.FLAGGED if risk > 0.5 else Verdict.UNSURE if risk == 0.5 else Verdict.PASSED
    return Claim(text, found.start(), found.end(), risk, verdict, basis, evidence=Evidence(0, text))


def given(report):
    """Return what the fake detector was given for this report."""
    return json.loads(report["reason"])


def fake_guard(on_flag="annotate", **options):
    return Guard(FakeRefiner(), FakeDetector(), on_flag, **options)


class ScriptedModel:
    """Gives its replies in order, and raises those that are exceptions. A function gets the messages."""

    def __init__(self, *replies):
        self.requests = []
        self._replies, self._lock = list(replies), threading.Lock()

    def complete(self, messages, *, temperature=None):
        with self._lock:
            self.requests.append((messages, temperature))
            reply = self._replies.pop(0)
        reply = reply(messages) if callable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        return reply if isinstance(reply, Reply) else Reply(reply, 10, 5)

    @property
    def prompts(self):
        """All the text of each request."""
        return ["\n".join(message["content"] for message in messages) for messages, _ in self.requests]
