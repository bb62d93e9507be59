"""The cascade against always sampling, on a chat model's answers to easy and obscure questions."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.detector.recorded import CachedDetector
from benchmarks.intervals import with_interval
from benchmarks.verification.questions import SAMPLES, Answered, answered
from benchmarks.verification.replay import guarded
from benchmarks.verification.setting import Setting, parser
from halluguard import Check, Detector, Verdict
from halluguard.detect.training.thresholds import Rate


class Table:
    def __init__(self, rows: Sequence[Answered]) -> None:
        self._wrong = np.array([row.wrong for row in rows])
        self._groups = range(len(rows))

    def auroc(self, scores: Sequence[float], less: Sequence[float] | None = None) -> str:
        def of(values: Sequence[float], kept: np.ndarray) -> float:
            return roc_auc_score(self._wrong[kept], np.asarray(values)[kept])

        return with_interval(lambda kept: of(scores, kept) - (of(less, kept) if less else 0), self._groups)

    def line(self, name: str, checks: Sequence[Check], calls: float) -> None:
        verdicts = np.array([check.verdict for check in checks])
        rates = (
            verdicts[~self._wrong] == Verdict.FLAGGED,
            verdicts[self._wrong] == Verdict.PASSED,
            np.isin(verdicts, [Verdict.FLAGGED, Verdict.PASSED]),
        )
        cells = [
            "{value:.1%} ({low:.1%} to {high:.1%})".format(**Rate.of(each.tolist()).to_dict())
            for each in rates
        ]
        print(
            f"| {name} | {calls:.2f} | {self.auroc(risks(checks))} | {' | '.join(cells).replace('%', '')} |",
            flush=True,
        )


def risks(checks: Sequence[Check]) -> list[float]:
    return [0.5 if check.risk is None else check.risk for check in checks]


def always(detector: Detector, rows: Sequence[Answered], count: int) -> list[Check]:
    return detector.check_many(
        {"answer": row.answer, "question": row.question, "samples": row.samples[:count]} for row in rows
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--samples", type=int, nargs="+", choices=range(1, SAMPLES + 1), default=[3, 5])
    setting = arguments.parse_args(namespace=Setting())
    rows = answered(setting.data, setting.split, setting.answerer, setting.memo)
    detector, table = CachedDetector(setting.cache, setting.precision), Table(rows)

    for obscure in (False, True):
        wrong = [row.wrong for row in rows if row.obscure == obscure]
        print(f"{'Obscure' if obscure else 'Easy'} questions: {sum(wrong)} of {len(wrong)} answered wrongly")
    print(f"AUROC of the answer's length: {table.auroc([len(row.answer) for row in rows])}")
    print(f"AUROC of knowing which questions are obscure: {table.auroc([row.obscure for row in rows])}\n")
    print("| way | calls | AUROC | right, flagged | wrong, passed | decided |\n|---|---|---|---|---|---|")
    table.line("detector alone", always(detector, rows, 0), 1)
    notes = []
    for count in setting.samples:
        sampled = always(detector, rows, count)
        reports = [guarded(detector, row.question, row.answer, row.samples[:count]) for row in rows]
        calls = [report.calls for report in reports]
        table.line(f"always {count} samples", sampled, 1 + count)
        table.line(f"cascade, samples={count}", reports, fmean(calls))
        saved = 1 - np.array(calls) / (1 + count)
        fewer = with_interval(lambda kept, saved=saved: saved[kept].mean(), range(len(rows)))
        notes.append(
            f"samples={count}: {fewer} percent fewer calls; "
            f"{1 - (fmean(calls) - 1) / count:.0%} fewer samples; "
            f"AUROC differs by {table.auroc(risks(reports), less=risks(sampled))}"
        )
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
