"""How often a judge agrees with EVOUNA's human verdicts.

python -m benchmarks.judge DATA [--judge local] [--rows 250] [--split test]
"""

import argparse
import random
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from benchmarks.intervals import with_interval
from halluguard.detect.training.answer_sets import evouna_rows
from halluguard.detect.training.examples import Split
from halluguard.evaluate.accuracy import is_correct
from halluguard.evaluate.judges import choose_judge
from halluguard.evaluate.judges.protocol import Graded
from halluguard.evaluate.questions import Question

SYSTEMS = ("fid", "gpt35", "chatgpt", "gpt4", "newbing")


def labelled(data: Path, split: Split, most: int) -> list[tuple[Question, list[tuple[str, bool]]]]:
    """Each question with its answers in a seeded order, and whether people found each wrong."""
    found = []
    for text, row in evouna_rows(data, split, most):
        answers = [
            (str(row[f"answer_{system}"]), not row[f"judge_{system}"])
            for system in random.Random(text).sample(SYSTEMS, len(SYSTEMS))
            if row[f"answer_{system}"] and isinstance(row[f"judge_{system}"], bool)
        ]
        found.append((Question(text, tuple(row["golden_answer"].split("/"))), answers))
    return [item for item in found if item[1]]


def print_agreement(name: str, wrong: list[bool], scores: list[float]) -> None:
    truth, score = np.array(wrong), np.array(scores)
    measures = (
        lambda rows: np.mean(truth[rows] == (score[rows] > 0.5)),
        lambda rows: cohen_kappa_score(truth[rows], score[rows] > 0.5),
        lambda rows: roc_auc_score(truth[rows], score[rows]),
    )
    cells = (with_interval(measure, range(len(truth))) for measure in measures)
    print(f"| {name} | {len(truth)} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--judge", default="local")
    parser.add_argument("--rows", type=int, default=250)
    parser.add_argument("--split", choices=["train", "test"], default="test")
    arguments = parser.parse_args()
    judge = choose_judge(arguments.judge, None, None)
    items = labelled(arguments.data, arguments.split, arguments.rows)
    questions = [question for question, _ in items]
    answers, wrong = ([answers[0][column] for _, answers in items] for column in (0, 1))

    @cache
    def graded(index: int, answer: str, *, with_reference: bool = True) -> Graded:
        question = questions[index] if with_reference else replace(questions[index], references=())
        judgement = judge.grade(question, answer)
        return Graded(answer=answer, hi=judgement["hi"], cqs=judgement["cqs"])

    print("| verdict from | n | agreement | kappa | AUROC |\n|---|---|---|---|---|")
    print_agreement("calling every answer right", wrong, [0.0] * len(wrong))
    print_agreement(
        "accuracy", wrong, [not is_correct(*pair) for pair in zip(answers, questions, strict=True)]
    )
    graded(0, "A first call loads the model.")
    started = time.process_time()
    scores = [graded(index, answer)["hi"] for index, answer in enumerate(answers)]
    seconds = (time.process_time() - started) / len(scores)
    print_agreement("HI, with the reference", wrong, scores)
    blind = [graded(*item, with_reference=False)["hi"] for item in enumerate(answers[: len(answers) // 3])]
    print_agreement("HI, without it", wrong[: len(blind)], blind)

    leads = []
    for index, (question, (first, *others)) in enumerate(items[: len(items) // 2]):
        if opposite := next((other for other in others if other[1] != first[1]), None):
            right, bad = (
                graded(index, text) for text, _ in sorted([first, opposite], key=lambda pair: pair[1])
            )
            leads.append(
                judge.compare(question, right, bad)["first"] - judge.compare(question, bad, right)["first"]
            )
    wins = (np.sign(leads) + 1) / 2
    rate = with_interval(lambda rows: wins[rows].mean(), range(len(wins)))
    print(f"\nWin rate of a right answer over a wrong one, n={len(wins)}: {rate}")
    print(f"CPU seconds for one answer's HI and CQS: {seconds:.2f}")


if __name__ == "__main__":
    main()
