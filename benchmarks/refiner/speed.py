"""Compare the refiner's CPU time with one plain `generate` call for each stage, on the same model.

python -m benchmarks.refiner.speed DATA
"""

import time
from collections.abc import Callable
from typing import Any

import torch

from benchmarks.intervals import with_interval
from benchmarks.refiner import tasks
from benchmarks.refiner.common import parser, print_row, sample
from halluguard import Refiner
from halluguard.lm.loading import fetch, load_network
from halluguard.lm.model import shared_model
from halluguard.lm.names import SMALL_MODEL
from halluguard.lm.tokens import Tokenizer
from halluguard.refine.training import public_sets

STAGES = [
    "Fix the punctuation and capitals.",
    "Fix the spelling and grammar.",
    "Rewrite as a clear question.",
]


def plainly(network: Any, tokenizer: Tokenizer, text: str) -> None:
    """Each answer is cut at about the prompt's length, so that rambling does not flatter the ratio."""
    for instruction in STAGES:
        messages = [{"role": "system", "content": instruction}, {"role": "user", "content": text}]
        ids = torch.tensor([tokenizer.encode_chat(messages)], device=network.device)
        network.generate(
            ids, attention_mask=torch.ones_like(ids), max_new_tokens=len(tokenizer.encode(text)) + 2
        )


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def main() -> None:
    options = parser(__doc__, rows=24).parse_args()
    each, questions = options.rows // 8, tasks.short_questions(options.data, options.split)
    groups = {task.name: task.typed for task in tasks.sabotaged(questions, each)[1:]}
    groups["fragments"] = [pair.text for pair in sample(public_sets.mqr(options.data, options.split), each)]
    groups["clean"] = sample(questions, 8 * each)[4 * each :]
    refiner, model = (
        Refiner(precision=options.precision),
        shared_model(SMALL_MODEL, precision=options.precision),
    )
    depth = model.config.num_hidden_layers
    network = load_network(fetch(model.name, model.revision), depth, model.device, model.precision)
    # Loading, and reading each fixed prefix, happen once in a process.
    refiner.refine_many(
        ["load teh model for Qxwzzyq befroe the clock starts", "Why the clock has not started?"]
    )
    rows = [
        (name, seconds(refiner.refine, text), seconds(plainly, network, model.tokenizer, text))
        for name, texts in groups.items()
        for text in texts
    ]
    print_row("prompts", "n", "refiner, CPU seconds", "three generate calls")
    for name, texts in groups.items():
        print_row(
            name,
            len(texts),
            *(f"{sum(row[at] for row in rows if row[0] == name) / len(texts):.2f}" for at in (1, 2)),
        )

    def ratio(chosen) -> float:
        return sum(rows[at][2] for at in chosen) / sum(rows[at][1] for at in chosen) / 100

    print("Times faster on the mix:", with_interval(ratio, range(len(rows))))
    document = "The committee met and read the report. " * 7200 + "\nWhat did the committee read?"
    ten_calls = sum(seconds(refiner.refine, document) for _ in range(10))
    print(f"A question below 50,000 words: {100 * ten_calls:.0f} ms")


if __name__ == "__main__":
    main()
