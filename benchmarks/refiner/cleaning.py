"""Measure what the refiner repairs and what it harms, beside SymSpell and beside doing nothing.

python -m benchmarks.refiner.cleaning DATA
"""

import json
import re
import time
from collections.abc import Callable, Sequence
from importlib.resources import files

from symspellpy import SymSpell, Verbosity

from benchmarks.refiner import tasks
from benchmarks.refiner.common import parser, print_row, rate, words
from halluguard import Refinement, Refiner
from halluguard.refine.models import Models

REPAIR_MEASURES = {
    "right afterwards": lambda output, typed, meant: words(output) == words(meant),
    "changed, but wrongly": lambda output, typed, meant: (
        not set(words(output)) <= {*words(typed), *words(meant)}
    ),
}
HARM_MEASURES = {
    "every word kept": lambda output, typed, meant: words(output) == words(typed),
    "byte for byte": lambda output, typed, meant: output == typed,
}


def symspell() -> Callable[[str], str]:
    """Replace every word by SymSpell's top suggestion, keeping its case."""
    speller = SymSpell()
    speller.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)

    def respell(word: re.Match[str]) -> str:
        best = speller.lookup(word[0], Verbosity.TOP, include_unknown=True, transfer_casing=True)[0]
        return best.term if best.distance else word[0]

    return lambda text: re.sub(r"\b[A-Za-z]{2,}(?:'[a-z]+)?\b", respell, text)


def print_stages(
    models: Models, sabotaged: Sequence[tasks.Task], results: Sequence[list[Refinement]]
) -> None:
    """Sabotage stages 2 and 3, typos and mangled terms, both call for the refiner's stage 2."""
    needed = [min(stage, 2) for stage, task in enumerate(sabotaged) for _ in task.typed]
    stages = {
        "the classifier": [one.stage for task in sabotaged for one in models.diagnose(task.typed)],
        "result.stage": [result.stage for own in results for result in own],
        "always 2": [2] * len(needed),
    }
    for name, said in stages.items():
        print(
            f"Right stage by {name}, n={len(needed)}:",
            rate([a == b for a, b in zip(said, needed, strict=True)]),
        )


def main() -> None:
    options = parser(__doc__, rows=300).parse_args()
    refiner, baseline = Refiner(precision=options.precision), symspell()
    refiner.refine("load teh model before the clock starts")
    chosen = (tasks.reported_tasks if options.split == "test" else tasks.validation_tasks)(
        options.data, options.rows
    )
    sabotaged = tasks.sabotaged(tasks.short_questions(options.data, options.split), options.rows // 4)
    print_row("% of rows (95% Wilson interval)", "n", "refiner", "SymSpell", "nothing")
    timings, misses, results = [], [], []
    for task in [*chosen, *sabotaged]:
        started = time.process_time()
        results.append(refiner.refine_many(task.typed))
        timings.append(f"{task.name}: {1000 * (time.process_time() - started) / len(task.typed):.0f}")
        outputs = [[result.prompt for result in results[-1]], list(map(baseline, task.typed)), task.typed]
        for name, holds in (HARM_MEASURES if task.typed == task.meant else REPAIR_MEASURES).items():
            cells = (rate(list(map(holds, texts, task.typed, task.meant))) for texts in outputs)
            print_row(f"{task.name}: {name}", len(task.typed), *cells)
        rows = zip(task.typed, outputs[0], task.meant, strict=True)
        misses += [json.dumps([task.name, *row]) + "\n" for row in rows if words(row[1]) != words(row[2])]
    print("\nCPU milliseconds a prompt:", "; ".join(timings))
    print_stages(Models(None, None, None, options.precision), sabotaged, results[-len(sabotaged) :])
    if options.outputs:
        options.outputs.write_text("".join(misses), encoding="utf-8")


if __name__ == "__main__":
    main()
