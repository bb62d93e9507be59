"""Measure the shipped probes on test rows, beside four baselines, and print the tables of docs/results.md.

python -m benchmarks.detector.quality DATA [--precision int8] [--quick] [--basis context]
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, precision_recall_curve, roc_auc_score

from benchmarks.detector.baselines import Nli, label_logits, word_overlap
from benchmarks.detector.recorded import CachedDetector, RecordedDetector
from benchmarks.intervals import with_interval
from halluguard import Basis, Check, Detector
from halluguard.detect.plan import Planner, Task
from halluguard.detect.training import answer_sets, grounded_sets, own_sets
from halluguard.detect.training.cache import DEFAULT_CACHE
from halluguard.detect.training.examples import Example

F1_RISK = 0.4


@dataclass(frozen=True)
class Judged:
    example: Example
    check: Check
    scores: dict[str, float]
    claim_scores: dict[str, list[float]]

    @property
    def cluster(self) -> object:
        return self.example.passages or self.example.group


def held_back(data: Path, basis: Basis) -> list[Example]:
    if basis == Basis.KNOWLEDGE:
        return answer_sets.evouna(data, "test", 300) + answer_sets.factcheck_bench(data, "test")
    if basis == Basis.SAMPLES:
        return answer_sets.wiki_bio(data, "test", 60, slice(3)) + answer_sets.evouna_with_samples(
            data, "test", 100
        )
    ragtruth = [
        row for task in grounded_sets.RAGTRUTH_TASKS for row in grounded_sets.ragtruth(data, "test", task)
    ]
    return own_sets.minimal_pairs("test") + ragtruth + grounded_sets.refchecker_dolly(data, "test")


def judge(detector: Detector, nli: Nli | None, examples: Sequence[Example], basis: Basis) -> list[Judged]:
    """Rows go in one at a time by document, so that a document is read once for all its answers.

    Without `nli`, the two baselines that need a model are left out.
    """
    by_document: dict[object, list[Example]] = {}
    for example in examples:
        by_document.setdefault(example.passages or example.group, []).append(example)
    checked: list[tuple[Example, Check, list[Task]]] = []
    logits: dict[Task, float] = {}
    planner = Planner()
    for group in by_document.values():
        rows = [example.row(basis) for example in group]
        planned = [planner.plan(row).tasks for row in rows]
        checked += [
            row
            for row in zip(group, detector.check_many(rows), planned, strict=True)
            if row[1].risk is not None
        ]
        if nli and (readable := [task for tasks in planned for task in tasks if not task.obstacle]):
            logits |= label_logits(detector, readable)
    print(f"{basis}: {len(examples) - len(checked)} of {len(examples)} answers are unchecked and left out.\n")
    questions = {task: example.group for example, _, tasks in checked for task in tasks}
    entailment = nli.score(questions) if nli else {}
    judged = []
    for example, check, tasks in checked:
        by_claim = {
            "HalluGuard": [claim.risk or 0 for claim in check.claims],
            "length": [len(claim.text) for claim in check.claims],
            "word overlap": [word_overlap(task, questions[task]) for task in tasks],
        }
        if nli:
            by_claim["NLI"] = [entailment[task] for task in tasks]
            by_claim["yes/no logit"] = [logits.get(task, 0) for task in tasks]
        whole = {method: max(scores) for method, scores in by_claim.items()}
        judged.append(
            Judged(
                example, check, whole | {"HalluGuard": check.risk, "length": len(example.answer)}, by_claim
            )
        )
    return judged


def line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def ranking(name: str, rows: Sequence[Judged]) -> None:
    """The mean over the rows' sets of whole-answer AUROC."""
    wrong, sets = (
        np.array([row.example.wrong for row in rows]),
        np.array([row.example.dataset for row in rows]),
    )

    def mean_auroc(method: str) -> str:
        scores = np.array([row.scores[method] for row in rows])

        def statistic(kept: np.ndarray) -> float:
            parts = [kept[sets[kept] == dataset] for dataset in set(sets)]
            return float(np.mean([roc_auc_score(wrong[part], scores[part]) for part in parts]))

        return with_interval(statistic, [row.cluster for row in rows])

    line(name, len(rows), *map(mean_auroc, rows[0].scores))


def ragtruth_f1(rows: Sequence[Judged]) -> None:
    wrong, risks = np.array([row.example.wrong for row in rows]), np.array([row.check.risk for row in rows])
    best = []
    for method in list(rows[0].scores)[1:]:
        precision, recall, _ = precision_recall_curve(wrong, [row.scores[method] for row in rows])
        best.append(f"{100 * np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9)):.1f}")
    ours = with_interval(
        lambda kept: f1_score(wrong[kept], risks[kept] > F1_RISK), [row.cluster for row in rows]
    )
    line(
        f"RAGTruth F1 (flagging all: {100 * f1_score(wrong, np.ones_like(wrong)):.1f})",
        len(rows),
        ours,
        *best,
    )


def wiki_bio_sentences(rows: Sequence[Judged]) -> None:
    """The set labels its own sentences, one a line here. Each takes the worst score of its claims."""
    sentences: dict[tuple[str, int], tuple[bool, list[list[float]]]] = {}
    for row in rows:
        for index, (claim, wrong) in enumerate(
            zip(row.check.claims, row.example.wrong_claims(row.check.claims), strict=True)
        ):
            key = (row.example.group, row.example.answer.count("\n", 0, claim.start))
            sentences.setdefault(key, (wrong, []))[1].append(
                [scores[index] for scores in row.claim_scores.values()]
            )
    wrong = np.array([label for label, _ in sentences.values()])
    scores = np.array([np.max(found, axis=0) for _, found in sentences.values()])
    groups = [group for group, _ in sentences]
    cells = [
        with_interval(lambda kept, column=column: average_precision_score(wrong[kept], column[kept]), groups)
        for column in scores.T
    ]
    line(f"wiki_bio sentences, NonFact AUC-PR (chance: {100 * wrong.mean():.1f})", len(wrong), *cells)


def verdict_rates(name: str, rows: Sequence[Judged]) -> None:
    def share(verdicts: tuple[str, ...], wrong: bool | None) -> str:
        among = [row for row in rows if wrong in (None, row.example.wrong)]
        events = np.array([row.check.verdict in verdicts for row in among])
        return (
            with_interval(lambda kept: events[kept].mean(), [row.cluster for row in among]) if among else ""
        )

    wrong = sum(row.example.wrong for row in rows)
    errors = share(("flagged",), False), share(("passed",), True)
    successes = share(("passed",), False), share(("flagged",), True), share(("flagged", "passed"), None)
    line(name, f"{len(rows) - wrong} / {wrong}", *errors, *successes)


def report(basis: Basis, rows: Sequence[Judged]) -> None:
    by_set = {
        name: [row for row in rows if row.example.dataset == name]
        for name in dict.fromkeys(row.example.dataset for row in rows)
    }
    line("AUROC", "n", *rows[0].scores)
    for name, its in by_set.items():
        ranking(name, its)
    if ragtruth := [row for row in rows if row.example.dataset.startswith("ragtruth")]:
        ranking("RAGTruth, mean of the tasks", ragtruth)
        ragtruth_f1(ragtruth)
    if "wiki_bio" in by_set:
        wiki_bio_sentences(by_set["wiki_bio"])
    print()
    line(
        "verdicts, %",
        "right / wrong",
        "right flagged",
        "wrong passed",
        "right passed",
        "wrong flagged",
        "decided",
    )
    by_size = {
        f"{fewest} to {most} claims": [row for row in rows if fewest <= len(row.check.claims) <= most]
        for fewest, most in ((1, 1), (2, 3), (4, 7), (8, 99))
    }
    for name, its in ({f"{basis}, pooled": rows} | by_set | by_size).items():
        if its:
            verdict_rates(name, its)
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--basis", type=Basis, action="append")
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    parser.add_argument("--precision", help="by default what is fast here; int8 applies to NLI too")
    parser.add_argument("--quick", action="store_true", help="leave out the baselines that need a model")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    kind = CachedDetector if options.quick else RecordedDetector
    detector = kind(options.cache, options.precision)
    for basis in options.basis or Basis:
        nli = None if options.quick else Nli(options.cache, basis, options.precision == "int8")
        report(basis, judge(detector, nli, held_back(options.data, basis), basis))


if __name__ == "__main__":
    main()
