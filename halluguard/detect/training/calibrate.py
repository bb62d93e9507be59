"""Set a detector's thresholds from the user's own labelled answers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from halluguard.detect.detector import Detector, planned
from halluguard.detect.probe import SHIPPED, Probe, load_probes, require_writable
from halluguard.detect.training.thresholds import ERROR_RATES, Achieved, Labelled, Target, fit_calibration
from halluguard.detect.training.user_rows import read_each, truth_value
from halluguard.detect.verdicts import scores_by_basis
from halluguard.errors import InputError
from halluguard.results import Basis, Verdict

_FOLDS = 10
_ROWS_A_REPORT = 8


def calibrate(
    rows: Iterable[Mapping[str, Any]],
    out: str | Path,
    *,
    false_alarms: float = ERROR_RATES.false_alarms,
    misses: float = ERROR_RATES.misses,
    detector: Detector | None = None,
    progress: Callable[[int], object] | None = None,
) -> tuple[Achieved, ...]:
    """Save probes with new thresholds under `out`, one for each basis that the rows use.

    Args:
        rows: Dicts with `Detector.check`'s argument names, and `wrong`: whether the answer holds an error.
        out: The folder to give to `Detector(probe=...)`.
        false_alarms: The largest share of right answers that may be `flagged`.
        misses: The largest share of wrong answers that may be `passed`.
        detector: The detector to start from; by default the shipped one.
        progress: Called with the number of rows just scored.

    Returns:
        The rates reached, each row judged by thresholds that were set without it.
    """
    target = Target(false_alarms, misses)
    target.require_valid()
    rows, out, detector = list(rows), Path(out).expanduser(), detector or Detector()
    labels = read_each(rows, lambda row: truth_value(row, "wrong"))
    target.require_enough("rows", labels)
    for basis in Basis:
        require_writable(out / basis)

    probes: list[Probe] = []
    achieved = []
    for basis, answers in _scored(detector, rows, labels, progress).items():
        wrong = [answer.wrong for answer in answers]
        target.require_enough(f"rows that could be checked on {basis}", wrong)
        probe = detector.probes[basis]
        calibration = fit_calibration(answers, target, probe.calibration.answer_weight)
        if not calibration.slope:
            raise InputError(
                "The answers labelled wrong score no higher than the others: check that 1 means wrong."
            )
        model = replace(probe.model, precision=detector.scorer(basis).model.precision)
        probes.append(replace(probe, model=model, calibration=calibration))
        achieved.append(Achieved.of(basis, _held_out_verdicts(answers, target), wrong))
    if not probes:
        raise InputError("None of the rows could be checked: run `halluguard check` on them to see why.")
    for probe in probes:
        probe.save(out / probe.basis)
    # Otherwise the shipped probes would take the place of the caller's own on the other bases.
    shipped = load_probes(SHIPPED)
    for basis, probe in detector.probes.items():
        if probe != shipped[basis] and not (out / basis).exists():
            probe.save(out / basis)
    return tuple(achieved)


def _scored(
    detector: Detector,
    rows: Sequence[Mapping[str, Any]],
    labels: Sequence[bool],
    progress: Callable[[int], object] | None,
) -> dict[Basis, list[Labelled]]:
    by_basis: dict[Basis, list[Labelled]] = {}
    remaining = iter(labels)
    for plans in planned(rows, _ROWS_A_REPORT):
        scored = detector.score([task for plan in plans for task in plan.tasks])
        for plan, label in zip(plans, remaining, strict=False):
            # The label is the whole answer's, so it says nothing of one that was read in part.
            for basis, scores in scores_by_basis(plan, scored).items():
                if len(scores) == len(plan.tasks):
                    by_basis.setdefault(basis, []).append(Labelled(scores, label))
        if progress:
            progress(len(plans))
    return by_basis


def _held_out_verdicts(answers: Sequence[Labelled], target: Target) -> list[Verdict]:
    by_label = sorted(range(len(answers)), key=lambda index: answers[index].wrong)
    verdicts: dict[int, Verdict] = {}
    for fold in range(_FOLDS):
        held_out = set(by_label[fold::_FOLDS])
        fitted = fit_calibration([answers[index] for index in by_label if index not in held_out], target)
        verdicts |= {index: fitted.verdict(answers[index].scores) for index in held_out}
    return [verdicts[index] for index in range(len(answers))]
