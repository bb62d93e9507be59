"""Run the ReFL paper's experiments, and print the tables of docs/paper.md.

python -m benchmarks.paper [DATA] [--int8] [--only true-false logicstruct ...]
"""

import argparse
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from benchmarks.paper import experiments, sets
from benchmarks.paper.sampling import entropy
from benchmarks.paper.scoring import Table
from benchmarks.paper.setting import Setting
from benchmarks.paper.structure import structure
from halluguard.detect.method import Head
from halluguard.detect.training import answer_sets
from halluguard.detect.training.cache import DEFAULT_CACHE
from halluguard.detect.training.downloads import download
from halluguard.detect.training.recipes import RECIPES
from halluguard.lm.model import shared_model
from halluguard.results import Basis

# Rows of each topic or file, or questions of TruthfulQA.
_SAMPLES = {"shipped": 80, "negations": 150, "logicstruct": 40, "truthfulqa": 200, "entropy": 40}


def runs(setting: Setting, data: Path, options: argparse.Namespace) -> dict[str, Callable[[], object]]:
    sizes = {} if options.whole else _SAMPLES | {"topic": options.topic}
    true_false = cache(partial(sets.true_false, data))
    methods = [experiments.METHODS[name] for name in options.methods]

    def shipped() -> None:
        seen = {
            example.answer
            for example in [*answer_sets.logicstruct(data), *answer_sets.logicstruct_negations(data)]
        }
        unseen = true_false(sizes.get("shipped")).keeping(lambda item: item.statement not in seen)
        experiments.shipped(setting, Table("True-False, less what it was trained on", unseen), unseen)

    def negations() -> None:
        protocol = sets.negations(data, sizes.get("negations"))
        experiments.shipped(setting, Table("Negations", protocol), protocol)

    def compare(title: str, protocol: sets.Protocol, methods: Sequence[Callable] = methods) -> None:
        table = experiments.fast(setting, title, protocol, options.heads)
        for method in methods:
            method(setting, table, protocol)

    return {
        "true-false": lambda: compare("True-False", true_false(), []),
        "shipped": shipped,
        "negations": negations,
        "logicstruct": lambda: compare("LogicStruct", sets.logicstruct(data, sizes.get("logicstruct"))),
        "baselines": lambda: compare("True-False", true_false(sizes.get("topic"))),
        "truthfulqa": lambda: compare("TruthfulQA", sets.truthfulqa(data, sizes.get("truthfulqa"))),
        "entropy": lambda: compare(
            "TruthfulQA, unpaired",
            sets.truthfulqa_unpaired(data, sizes.get("entropy")),
            [partial(entropy, samples=options.answers)],
        ),
        "pooling": lambda: experiments.pooling(setting, true_false()),
        "layers": lambda: experiments.layers(setting, true_false(sizes.get("topic"))),
        "triplets": lambda: experiments.triplets(setting, true_false(sizes.get("topic"))),
        "structure": lambda: structure(setting, true_false(sizes.get("topic")), options.plot),
    }


def main() -> None:
    recipe = RECIPES[Basis.KNOWLEDGE]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="without it, the sets are downloaded")
    parser.add_argument("--model", default=recipe.model)
    parser.add_argument(
        "--layers", type=int, nargs="+", help="for another model: those that `halluguard fit` chose"
    )
    parser.add_argument("--only", nargs="+", metavar="RUN")
    parser.add_argument(
        "--methods", nargs="*", choices=experiments.METHODS, default=list(experiments.METHODS)
    )
    parser.add_argument("--heads", nargs="+", type=Head, default=list(Head))
    parser.add_argument("--topic", type=int, default=24, help="statements of each topic, for costly methods")
    parser.add_argument("--whole", action="store_true", help="take every row instead of samples")
    parser.add_argument("--answers", type=int, default=20, help="drawn for each question by semantic entropy")
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE)
    parser.add_argument("--plot", type=Path, default=Path("tsne.png"))
    parser.add_argument("--int8", action="store_true")
    options = parser.parse_args()
    if options.model != recipe.model and not options.layers:
        parser.error("another model needs --layers")
    data = options.data or options.cache / "data"
    for folder in () if options.data else sets.FOLDERS:
        download(folder, data)
    model = shared_model(options.model, precision="int8" if options.int8 else None)
    known = runs(Setting(model, options.layers or recipe.layers, options.cache), data, options)
    if unknown := set(options.only or ()) - known.keys():
        parser.error(f"no run is named {unknown.pop()}: choose from {', '.join(known)}")
    for name in options.only or known:
        known[name]()


if __name__ == "__main__":
    main()
