"""Score stage 3 against people's rewrites, before and after fine-tuning, beside copying and a few-line rule.

python -m benchmarks.refiner.rewriting DATA

METEOR needs WordNet where nltk finds it: `python -m nltk.downloader wordnet`.
"""

import json
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from nltk.tokenize import wordpunct_tokenize
from nltk.translate.meteor_score import single_meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU
from safetensors.torch import save

from benchmarks.intervals import with_interval
from benchmarks.refiner.common import parser, print_row, sample, words
from halluguard import Refiner
from halluguard.refine.adapters import shipped
from halluguard.refine.edits import capitalised
from halluguard.refine.training import public_sets
from halluguard.refine.training.public_sets import Rewrite


def by_rule(pair: Rewrite) -> str:
    """Capitals and a question mark, and the article's title for the first pronoun."""

    def title(pronoun: re.Match[str]) -> str:
        return pair.turns[0] + "'s" * (pronoun[0].lower() in ("his", "her", "their", "its"))

    pronouns = r"(?i)\b(he|she|they|him|them|it|his|her|their|its)\b"
    text = re.sub(pronouns, title, pair.text, count=1) if pair.turns else pair.text
    return capitalised(text).rstrip(" ?.") + "?"


def history(pair: Rewrite) -> list[dict[str, str]]:
    return [{"role": ("user", "assistant")[at % 2], "content": turn} for at, turn in enumerate(pair.turns)]


def print_scores(name: str, pairs: Sequence[Rewrite], arms: dict[str, list[str]]) -> None:
    targets, bleu, rouge = [pair.target for pair in pairs], BLEU(), RougeScorer(["rougeL"])
    groups = [pair.turns[0] if pair.turns else pair.text for pair in pairs]

    def score(texts: Sequence[str], rows: Sequence[int]) -> float:
        return bleu.corpus_score([texts[at] for at in rows], [[targets[at] for at in rows]]).score / 100

    for arm, texts in arms.items():
        both = list(zip(targets, texts, strict=True))
        gains = [
            with_interval(lambda rows, a=texts, b=arms[base]: score(a, rows) - score(b, rows), groups)
            if arm.startswith("tuned")
            else f"{100 * (score(texts, range(len(pairs))) - score(arms[base], range(len(pairs)))):.1f}"
            for base in ("copy", "rule")
        ]
        shares = [
            score(texts, range(len(pairs))),
            fmean(rouge.score(*pair)["rougeL"].fmeasure for pair in both),
            fmean(single_meteor_score(*map(wordpunct_tokenize, pair)) for pair in both),
            fmean(words(text) != words(pair.text) for text, pair in zip(texts, pairs, strict=True)),
        ]
        print_row(name, len(pairs), arm, *(f"{100 * share:.1f}" for share in shares), *gains)


def main() -> None:
    options = parser(__doc__, rows=250).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        replace(shipped(), rewriter=save({})).save(Path(folder))
        refiners = {
            "untuned, bold": Refiner(rewriting="bold", adapters=folder, precision=options.precision),
            "tuned, safe": Refiner(precision=options.precision),
            "tuned, bold": Refiner(rewriting="bold", precision=options.precision),
        }
    print_row("set", "n", "arm", "BLEU", "ROUGE-L", "METEOR", "% reworded", "BLEU over copy", "over rule")
    rewritten = []
    for name, share in (("mqr", 1), ("canard", 1), ("disfl_qa", 0.4)):
        pairs = sample(getattr(public_sets, name)(options.data, options.split), int(share * options.rows))
        arms = {"copy": [pair.text for pair in pairs], "rule": list(map(by_rule, pairs))}
        for arm, refiner in refiners.items():
            results = refiner.refine_many(arms["copy"], list(map(history, pairs)))
            arms[arm] = [result.text for result in results]
            rewritten += [
                json.dumps({"set": name, "arm": arm, "output": result.text} | pair._asdict()) + "\n"
                for pair, result in zip(pairs, results, strict=True)
                if result.stage == 3
            ]
        print_scores(name, pairs, arms)
        if options.outputs:
            options.outputs.write_text("".join(rewritten), encoding="utf-8")


if __name__ == "__main__":
    main()
