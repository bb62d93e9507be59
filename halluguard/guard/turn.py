"""The pipeline for one request. It does no I/O: it yields steps, so sync and async calls share it."""

import time
from functools import cached_property
from typing import Any, Generic

from halluguard.errors import FlaggedError, InputError
from halluguard.guard.conversation import read_conversation
from halluguard.guard.dialects.dialect import Chunk, Dialect, Request, Response
from halluguard.guard.options import CallOptions
from halluguard.guard.policy import Action, Policy, riskiness
from halluguard.guard.prompt import refine_newest
from halluguard.guard.report import Report
from halluguard.guard.stages import Finding, Stages, log_failure
from halluguard.results import Refinement
from halluguard.verify.steps import Compute, Send, Steps

_DRAW_TEMPERATURE = 1.0
# Sampling does not repeat this many words exactly. A cache or a greedy server does, and proves nothing.
_SHORTEST_ECHO = 40


class Turn(Generic[Request, Response, Chunk]):
    def __init__(
        self,
        policy: Policy,
        stages: Stages,
        dialect: Dialect[Request, Response, Chunk],
        request: Request,
        options: CallOptions,
    ) -> None:
        self.policy, self.dialect, self.request = policy, dialect, request
        self.reports: list[Report] = []
        """One for each choice, once the turn is settled."""
        self._stages, self._options = stages, options
        self._started = time.perf_counter()
        self._refinement: Refinement | None = None
        self._calls = 1
        self._received: list[Response] = []
        self._samples: list[str] | None = None
        self._temperature: float | None = _DRAW_TEMPERATURE

    @property
    def refines(self) -> bool:
        return self._stages.refiner is not None

    def prepare(self) -> Request:
        """Return the request to send. Blocks while the refiner works."""
        if self.policy.holds_streams and self.dialect.is_deferred(self.request):
            raise InputError("A background answer cannot be stopped: drop `background`, or skip the guard.")
        if rewrite := refine_newest(self._stages, self.dialect.messages(self.request)):
            self._refinement = rewrite.refinement
            if rewrite.refinement.prompt != rewrite.refinement.original:
                self.request = self.dialect.with_content(self.request, rewrite.position, rewrite.content)
        return self.request

    def settle(self, response: Response, *, follows_text: bool = False) -> Steps[Response]:
        """Check each choice, act on its verdict, and return the response to deliver."""
        self._received.append(response)
        outcomes: list[tuple[Finding, Action]] = []
        for index, text in enumerate(self.dialect.texts(response) or [""]):
            finding = yield from self._examine(text)
            action = self._action_for(finding)
            if action is Action.RETRY:
                finding, redrawn = yield from self._retry(finding)
                if redrawn is not None:
                    response = self.dialect.with_choice(response, index, redrawn)
            elif action is Action.BLOCK:
                notice = "\n\n" * follows_text + self.policy.block_message
                response = self.dialect.withhold(self.request, response, index, notice)
            elif action is Action.RAISE:
                message = f"The answer was stopped as {finding.check.verdict}: see this error's report."
                raise FlaggedError(message, self._report(finding, action).to_dict()) from finding.error
            outcomes.append((finding, action))
        self.reports = [self._report(finding, action) for finding, action in outcomes]
        return self.dialect.annotate(response, self.reports, self._received)

    def clears(self, beginning: str) -> Steps[bool]:
        """Say whether the beginning of an answer may go out before the rest is written."""
        finding = yield from self._check(beginning)
        return self._action_for(finding) is Action.ANNOTATE and not self.policy.wants_samples(finding.check)

    def _action_for(self, finding: Finding) -> Action:
        on_flag = self.policy.on_flag
        if finding.error is not None:
            # Fail closed. Another answer could not be checked either, so a retry becomes a block.
            return Action.BLOCK if on_flag is Action.RETRY else on_flag
        if not self.policy.objects_to(finding.text, finding.check):
            return Action.ANNOTATE
        if on_flag is Action.RETRY and not (self.policy.retries and self.dialect.is_repeatable(self.request)):
            return Action.ANNOTATE
        return on_flag

    def _examine(self, text: str) -> Steps[Finding]:
        finding = yield from self._check(text)
        if not (self.policy.wants_samples(finding.check) and self.dialect.is_repeatable(self.request)):
            return finding
        if self._samples is None:
            self._samples = [sample for sample, _ in (yield from self._draw(self.policy.samples))]
        samples = [s for s in self._samples if s != text or len(text.split()) < _SHORTEST_ECHO]
        if samples:
            finding = yield from self._check(text, samples)
        return finding

    def _retry(self, best: Finding) -> Steps[tuple[Finding, Response | None]]:
        """Return the least risky answer, and its response unless it is the first one."""
        winner = None
        for _ in range(self.policy.retries):
            drawn = yield from self._draw(1)
            if not drawn:
                break
            text, response = drawn[0]
            finding = yield from self._examine(text)
            if finding.error is None and riskiness(finding.check) < riskiness(best.check):
                best, winner = finding, response
            if not self.policy.objects_to(best.text, best.check):
                break
        return best, winner

    def _draw(self, count: int) -> Steps[list[tuple[str, Response]]]:
        """Ask for new answers, each in a request of its own, since many servers ignore or reject `n`."""
        self._calls += count
        results = yield Send([self.dialect.redraw(self.request, self._temperature) for _ in range(count)])
        errors = [result for result in results if isinstance(result, Exception)]
        responses = [result for result in results if not isinstance(result, Exception)]
        self._received += responses
        if not responses and self._temperature is not None and all(map(_is_rejection, errors)):
            self._temperature = None  # Some models take no temperature.
            return (yield from self._draw(count))
        for error in errors:
            log_failure("A request for another answer failed", error)
        texts = [next(iter(self.dialect.texts(response)), "") for response in responses]
        return [(text, response) for text, response in zip(texts, responses, strict=True) if text.strip()]

    def _check(self, text: str, samples: list[str] | None = None) -> Steps[Finding]:
        finding: Finding = self._stages.nothing_to_check(text) or (
            yield Compute(lambda: self._stages.check(text, samples=samples, **self._evidence))
        )
        return finding

    @cached_property
    def _evidence(self) -> dict[str, Any]:
        question, sources = read_conversation(self.dialect.messages(self.request))
        if self._options.has_context:
            return {"question": question, "context": self._options.context}
        return {"question": question, "sources": sources}

    def _report(self, finding: Finding, action: Action) -> Report:
        check = finding.check
        report = Report(
            check.verdict,
            check.risk,
            check.reason,
            check.claims,
            refinement=self._refinement,
            action=action,
            calls=self._calls,
            seconds=round(time.perf_counter() - self._started, 4),
            error=finding.error,
        )
        return report.without_text() if action is Action.BLOCK else report


def _is_rejection(error: Exception) -> bool:
    return any(getattr(each, "status_code", None) in (400, 422) for each in (error, error.__cause__))
