"""Put an answer's scored claims together into its result."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from halluguard.detect.calibration import Calibration
from halluguard.detect.plan import Plan, Task
from halluguard.results import Basis, Check, Claim, Evidence, Verdict


class Scored(NamedTuple):
    score: float
    evidence: Evidence | None


def judge(plan: Plan, scored: Mapping[Task, Scored], calibrations: Mapping[Basis, Calibration]) -> Check:
    if plan.obstacle:
        return Check(Verdict.UNCHECKED, None, plan.obstacle)
    scores = scores_by_basis(plan, scored)
    read: dict[Task, Claim] = {}
    for basis in scores:
        read |= _read_claims(plan, scored, basis, calibrations[basis])
    claims = tuple(read.get(task) or _unread(plan.answer, task) for task in plan.tasks)
    verdicts = {claim.verdict for claim in claims}
    unread = [claim.reason for claim in claims if claim.reason]
    reason = f"{len(unread)} of {len(claims)} claims not read: {unread[0]}" if unread else None
    if unread and Verdict.FLAGGED not in verdicts:
        return Check(Verdict.UNCHECKED, None, reason, claims)
    risks = [calibrations[basis].risk(found) for basis, found in scores.items()]
    # An answer is never less risky than one of its claims.
    risk = max(*risks, *(claim.risk for claim in claims if claim.risk is not None))
    verdict = next(
        verdict for verdict in (Verdict.FLAGGED, Verdict.UNSURE, Verdict.PASSED) if verdict in verdicts
    )
    return Check(verdict, risk, reason, claims)


def scores_by_basis(plan: Plan, scored: Mapping[Task, Scored]) -> dict[Basis, list[float]]:
    scores = defaultdict(list)
    for task in plan.tasks:
        if task in scored:
            scores[task.basis].append(scored[task].score)
    return dict(scores)


def _read_claims(
    plan: Plan, scored: Mapping[Task, Scored], basis: Basis, calibration: Calibration
) -> dict[Task, Claim]:
    tasks = [task for task in plan.tasks if task.basis == basis and task in scored]
    risks, band = (
        calibration.claim_risks([scored[task].score for task in tasks]),
        calibration.band(len(tasks)),
    )
    return {
        task: replace(
            _unread(plan.answer, task),
            risk=risk,
            verdict=band.verdict(scored[task].score),
            reason=None,
            evidence=scored[task].evidence,
        )
        for task, risk in zip(tasks, risks, strict=True)
    }


def _unread(answer: str, task: Task) -> Claim:
    start, end, reason = task.claim.start, task.claim.end, task.obstacle or "time ran out"
    return Claim(answer[start:end], start, end, None, Verdict.UNCHECKED, task.basis, reason)
