"""Buy evidence only while it can change a verdict: the detector first, then samples, a few at a time."""

from collections.abc import Callable

from halluguard.chat import Reply
from halluguard.guard.own_scorer import OwnScorer
from halluguard.guard.policy import Policy
from halluguard.guard.second_look import with_margin
from halluguard.guard.stages import DetectorLike, Finding
from halluguard.results import Basis, Verdict
from halluguard.verify.ledger import Ledger
from halluguard.verify.sampling import draw, independent
from halluguard.verify.steps import Steps

# As many as the thresholds of the samples probe were set on.
FIRST_DRAW = 3


class Cascade:
    """Serves one call. Its choices, retries and revisions share the samples."""

    def __init__(
        self,
        policy: Policy,
        ledger: Ledger,
        check: Callable[[str, list[str]], Steps[Finding]],
        detector: DetectorLike | None,
        own_scorer: OwnScorer | None,
    ) -> None:
        self._detector = detector
        self._policy, self._ledger, self._check, self._own_scorer = policy, ledger, check, own_scorer
        self._asked = 0
        self._drawn: list[Reply] = []

    def settle(self, answer: Reply, first: Finding, question: str | None) -> Steps[Finding]:
        """`first` is what the detector found without samples."""
        finding = first
        used: list[str] = []
        for count in sorted({min(FIRST_DRAW, self._policy.samples), self._policy.samples}):
            if not self._policy.wants_samples(finding.check):
                break
            if count > self._asked:
                missing, self._asked = count - self._asked, count
                self._drawn += yield from draw(self._ledger, missing)
            samples = independent(self._ledger, answer, self._drawn)
            if samples == used:
                break  # More of what failed or was replayed would be no better.
            used = samples
            if self._own_scorer:
                finding = yield from self._own_scorer.settle(self._ledger, first, samples, question)
                continue
            second = yield from self._check(answer.text, samples)
            if second.check.verdict == Verdict.UNCHECKED != first.check.verdict and not second.error:
                self._ledger.note("sample", "the answer could not be read against the samples.")
                break
            # Only a detector with probes shows its thresholds.
            if probe := getattr(self._detector, "probes", {}).get(Basis.SAMPLES):
                second = second._replace(check=with_margin(first.check, second.check, probe.calibration))
            finding = second
        return finding
