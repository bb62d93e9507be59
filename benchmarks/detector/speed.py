"""Time `Detector().check_many` beside the ReFL paper's recipe in plain transformers, in one run.

    python -m benchmarks.detector.speed DATA [--statements 24]

The recipe: two padded passes through every layer, each behind four demonstrations. The first predicts a
label; the second reads it behind corrective demonstrations drawn for that statement.
"""

import argparse
import random
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
import transformers

from halluguard import Basis, Detector
from halluguard.detect import layout
from halluguard.detect.layout import Demonstration
from halluguard.lm.hardware import compute_dtype
from halluguard.rows import read_records

BATCH = 8
SHOTS = 4


class PaperRecipe:
    def __init__(
        self, name: str, device: torch.device, dtype: torch.dtype, pool: Sequence[Demonstration]
    ) -> None:
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
        self._model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(device)
        self._pool = list(pool)
        self._labels = [self._tokenizer.encode(label)[0] for label in (" False", " True")]

    @torch.no_grad()
    def features(self, statements: Sequence[str]) -> torch.Tensor:
        draw, found = random.Random(0), []
        plain = layout.prefix([replace(shown, predicted=None) for shown in self._pool[:SHOTS]])
        for start in range(0, len(statements), BATCH):
            asked = [f"Statement: {statement}{layout.CUE}" for statement in statements[start : start + BATCH]]
            logits = self._model(**self._encode([plain + text for text in asked]), logits_to_keep=1).logits
            predicted = logits[:, -1, self._labels].argmax(1).bool().tolist()
            second = [
                f"{layout.prefix(draw.sample(self._pool, SHOTS))}{text} {label} Correct:"
                for text, label in zip(asked, predicted, strict=True)
            ]
            found.append(self._model.base_model(**self._encode(second)).last_hidden_state[:, -1].cpu())
        return torch.cat(found)

    def _encode(self, texts: list[str]) -> transformers.BatchEncoding:
        return self._tokenizer(texts, padding=True, return_tensors="pt").to(self._model.device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--statements", type=int, default=24)
    options = parser.parse_args()
    files = sorted((options.data / "statements/true_false").glob("*.csv"))
    everything = [row["statement"] for path in files for row in read_records(path, ["statement"])]
    warm_up, *statements = random.Random(0).sample(everything, options.statements + 1)

    detector = Detector()
    probe, model = detector.probes[Basis.KNOWLEDGE], detector.scorer(Basis.KNOWLEDGE).model
    paper = PaperRecipe(
        probe.model.name, model.device, compute_dtype(model.device, model.precision), probe.demonstrations
    )
    ways = {
        "paper's recipe": paper.features,
        "check_many": lambda texts: detector.check_many([{"answer": text} for text in texts]),
        "check, one at a time": lambda texts: [detector.check(text) for text in texts],
    }
    print(f"{len(statements)} statements, {probe.model.name}, {model.precision} on {model.device}")
    seconds = {}
    for name, way in ways.items():
        way([warm_up])
        began = time.perf_counter()
        way(statements)
        seconds[name] = (time.perf_counter() - began) / len(statements)
        ratio = next(iter(seconds.values())) / seconds[name]
        print(f"| {name} | {1000 * seconds[name]:.0f} ms | {ratio:.1f}x |")


if __name__ == "__main__":
    main()
