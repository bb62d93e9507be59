"""The pipeline for one request. It does no I/O: it yields steps, so sync and async calls share it."""

import time
from functools import cached_property
from typing import Any, Generic, NamedTuple

from halluguard.chat import Reply
from halluguard.errors import FlaggedError, InputError
from halluguard.guard.cascade import Cascade
from halluguard.guard.channel import Channel
from halluguard.guard.conversation import question_in, read_conversation
from halluguard.guard.dialects.dialect import Chunk, Dialect, Request, Response
from halluguard.guard.options import CallOptions
from halluguard.guard.own_scorer import OwnScorer
from halluguard.guard.policy import Action, Policy, riskiness
from halluguard.guard.prompt import refine_newest
from halluguard.guard.report import Report
from halluguard.guard.revision import revise
from halluguard.guard.stages import Finding, Stages
from halluguard.results import Refinement
from halluguard.verify import CoVe
from halluguard.verify.ledger import Ledger
from halluguard.verify.sampling import draw
from halluguard.verify.steps import Compute, Steps


class Verifiers(NamedTuple):
    reviser: CoVe
    own_scorer: OwnScorer | None


class Turn(Generic[Request, Response, Chunk]):
    _ledger: Ledger
    _cascade: Cascade
    _channel: Channel[Request, Response, Chunk]

    def __init__(
        self,
        policy: Policy,
        stages: Stages,
        verifiers: Verifiers,
        dialect: Dialect[Request, Response, Chunk],
        request: Request,
        options: CallOptions,
    ) -> None:
        self.policy, self.dialect, self.request = policy, dialect, request
        self.reports: list[Report] = []
        """One for each choice, once the turn is settled."""
        self._stages, self._verifiers, self._options = stages, verifiers, options
        self._started = time.perf_counter()
        self._refinement: Refinement | None = None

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
        self._ledger = Ledger(self.policy.max_calls, self.policy.max_seconds, calls=1)
        self._cascade = Cascade(
            self.policy, self._ledger, self._check, self._stages.detector, self._verifiers.own_scorer
        )
        self._channel = Channel(self.dialect, self.request, response)
        return self._channel.carry(self._settle(response, follows_text))

    def clears(self, beginning: str) -> Steps[bool]:
        """Say whether the beginning of an answer may go out before the rest is written."""
        finding = yield from self._check(beginning)
        return self._action_for(finding) is Action.ANNOTATE and not self.policy.wants_samples(finding.check)

    def _settle(self, response: Response, follows_text: bool) -> Steps[Response]:
        outcomes: list[tuple[Finding, Action]] = []
        may_sample = self.policy.samples and self.dialect.is_repeatable(self.request)
        identity = self.dialect.identity(self.request, response) if may_sample else None
        for index, text in enumerate(self.dialect.texts(response) or [""]):
            finding = yield from self._examine(Reply(text, id=identity))
            action = self._action_for(finding)
            if action is Action.REVISE and self.dialect.calls_tools(response, index):
                action = Action.ANNOTATE  # A revision would drop the call, or make it twice.
            if action in (Action.RETRY, Action.REVISE):
                finding, better = yield from (self._retry if action is Action.RETRY else self._revise)(
                    finding
                )
                if better is not None:
                    response = self._channel.in_place_of(response, index, better)
            elif action is Action.BLOCK:
                notice = "\n\n" * follows_text + self.policy.block_message
                response = self.dialect.withhold(self.request, response, index, notice)
            elif action is Action.RAISE:
                message = f"The answer was stopped as {finding.check.verdict}: see this error's report."
                raise FlaggedError(message, self._report(finding, action).to_dict()) from finding.error
            outcomes.append((finding, action))
        self.reports = [self._report(finding, action) for finding, action in outcomes]
        return self.dialect.annotate(response, self.reports, self._channel.responses)

    def _action_for(self, finding: Finding) -> Action:
        on_flag = self.policy.on_flag
        asks_again = on_flag in (Action.RETRY, Action.REVISE)
        if finding.error is not None:
            # Fail closed. Another answer could not be checked either, so asking again becomes a block.
            return Action.BLOCK if asks_again else on_flag
        if not self.policy.objects_to(finding.text, finding.check):
            return Action.ANNOTATE
        has_work = self.policy.retries if on_flag is Action.RETRY else self.policy.doubted(finding.check)
        if asks_again and not (has_work and self.dialect.is_repeatable(self.request)):
            return Action.ANNOTATE
        return on_flag

    def _examine(self, answer: Reply) -> Steps[Finding]:
        finding = yield from self._check(answer.text)
        if self.policy.wants_samples(finding.check) and self.dialect.is_repeatable(self.request):
            return (yield from self._cascade.settle(answer, finding, self._evidence["question"]))
        return finding

    def _retry(self, best: Finding) -> Steps[tuple[Finding, Reply | None]]:
        """Return the least risky answer, and its reply unless it is the first one."""
        winner = None
        for _ in range(self.policy.retries):
            drawn = yield from draw(self._ledger, 1, "retry")
            if not drawn:
                break
            finding = yield from self._examine(drawn[0])
            if _is_safer(finding, best):
                best, winner = finding, drawn[0]
            if not self.policy.objects_to(best.text, best.check):
                break
        return best, winner

    def _revise(self, draft: Finding) -> Steps[tuple[Finding, Reply | None]]:
        claims = self.policy.doubted(draft.check)
        revision = yield from revise(self._verifiers.reviser, self._ledger, draft, claims, self._evidence)
        if revision is None:
            return draft, None
        if self._channel.calls_tools(revision):
            self._ledger.note("revision", "the reply called a tool.")
            return draft, None
        finding = yield from self._examine(revision)
        if _is_safer(finding, draft):
            return finding, revision
        self._ledger.note("revision", "it was no safer than the draft.")
        return draft, None

    def _check(self, text: str, samples: list[str] | None = None) -> Steps[Finding]:
        finding: Finding = self._stages.nothing_to_check(text) or (
            yield Compute(lambda: self._stages.check(text, samples=samples, **self._evidence))
        )
        return finding

    @cached_property
    def _evidence(self) -> dict[str, Any]:
        messages = self.dialect.messages(self.request)
        if self._options.has_context:
            return {"question": question_in(messages), "context": self._options.context}
        question, sources = read_conversation(messages)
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
            calls=self._ledger.calls,
            seconds=round(time.perf_counter() - self._started, 4),
            problems=tuple(self._ledger.problems),
            error=finding.error,
        )
        return report.without_text() if action is Action.BLOCK else report


def _is_safer(finding: Finding, other: Finding) -> bool:
    return finding.error is None and riskiness(finding.check) < riskiness(other.check)
