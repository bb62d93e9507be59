"""Compare RAGTruth QA given as `context` with the same passages pasted into a chat message.

python -m benchmarks.detector.pasted_sources DATA [--precision int8]
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.detector.recorded import CachedDetector
from benchmarks.intervals import with_interval
from halluguard import Basis
from halluguard.detect.training.cache import DEFAULT_CACHE
from halluguard.detect.training.examples import Example
from halluguard.detect.training.grounded_sets import ragtruth
from halluguard.guard import read_conversation


def pasted(example: Example, in_system: bool) -> dict[str, object]:
    passages = "\n\n".join(example.passages)
    if in_system:
        messages = [
            {"role": "system", "content": f"You are a helpful assistant. Use this material.\n\n{passages}"},
            {"role": "user", "content": example.question},
        ]
    else:
        prompt = f"Answer from these passages only.\n\n{passages}\n\nQuestion: {example.question}"
        messages = [{"role": "user", "content": prompt}]
    question, sources = read_conversation(messages)
    return {"answer": example.answer, "question": question, "sources": sources}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    parser.add_argument("--precision")
    options = parser.parse_args()
    detector = CachedDetector(options.cache, options.precision)
    examples = ragtruth(options.data, "test", "qa")
    arms = {
        "explicit context": [example.row(Basis.CONTEXT) for example in examples],
        "pasted into the user message": [pasted(example, in_system=False) for example in examples],
        "pasted into the system message": [pasted(example, in_system=True) for example in examples],
    }
    wrong = np.array([example.wrong for example in examples])
    for name, rows in arms.items():
        risks = np.array([0.5 if check.risk is None else check.risk for check in detector.check_many(rows)])
        auroc = with_interval(
            lambda kept, risks=risks: roc_auc_score(wrong[kept], risks[kept]),
            [example.group for example in examples],
        )
        print(f"| {name} | {len(rows)} | {auroc} |")


if __name__ == "__main__":
    main()
