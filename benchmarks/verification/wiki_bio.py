"""SelfCheckGPT's scorers and the cascade on wiki_bio: NonFact AUC-PR against chat-model calls."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.detector.recorded import CachedDetector
from benchmarks.intervals import with_interval
from benchmarks.verification.held_out import keep_member
from benchmarks.verification.plot import PUBLISHED, Point, plot
from benchmarks.verification.replay import guarded
from benchmarks.verification.setting import Setting, parser
from halluguard import Detector
from halluguard.chat import Reply
from halluguard.detect.training.answer_sets import wiki_bio
from halluguard.detect.training.examples import Example
from halluguard.detect.training.optimisation import fold_of
from halluguard.verify import BertScorer, NgramScorer, NliScorer, PromptScorer, ReflScorer
from halluguard.verify.ledger import Ledger

# The costlier a scorer, the fewer samples it reads.
SAMPLES = {
    "unigram": (1, 3, 5, 20),
    "BERTScore": (1, 3, 5),
    "NLI": (1, 3, 5),
    "prompt": (1,),
    "ReFL": (1, 3),
    "cascade": (0, 3),
}


class Passage(NamedTuple):
    example: Example
    sentences: list[str]
    wrong: list[bool]

    @classmethod
    def of(cls, example: Example) -> "Passage":
        lines = list(re.finditer(r".*\S.*", example.answer))
        wrong = [any(start <= line.start() < end for start, end in example.errors or ()) for line in lines]
        return cls(example, [line[0] for line in lines], wrong)


class Scoring:
    """Each method returns a passage's scores, and the chat-model calls that they took after the answer."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._detector = cache(self._new_detector)

    def __call__(self, name: str, passage: Passage, count: int) -> tuple[Sequence[float], int]:
        samples, precision = list(passage.example.passages[:count]), self._setting.precision
        if name == "unigram":
            return NgramScorer().predict(passage.sentences, samples), count
        if name == "prompt":
            kind = [name, self._setting.answerer.name]
            return self._mean(kind, self._judged, passage, samples), count * (1 + len(passage.sentences))
        if name in ("BERTScore", "NLI"):
            scorer = (NliScorer if name == "NLI" else BertScorer)(precision=precision)
            return self._mean(repr(scorer), scorer.predict, passage, samples), count
        detector = self._detector(fold_of(passage.example) if self._setting.split == "train" else None)
        if name == "ReFL":
            return ReflScorer(detector).predict(passage.sentences, samples), count
        answer = "".join(f"{sentence}\n" for sentence in passage.sentences)
        report = guarded(detector, "", answer, samples)
        risks = [
            [c.risk for c in report.claims if c.risk is not None and answer.count("\n", 0, c.start) == line]
            for line in range(len(passage.sentences))
        ]
        return [max(found, default=math.nan) for found in risks], report.calls - 1

    def _mean(
        self, kind: object, predict: Callable[..., list[float]], passage: Passage, samples: list[str]
    ) -> list[float]:
        """These scorers average over samples, so each sample is scored once for every count."""
        items = [[passage.sentences, [sample]] for sample in samples]
        scores = self._setting.memo.map(kind, lambda batch: [predict(*item) for item in batch], items, 1)
        return np.ma.masked_invalid(scores).mean(0).filled(math.nan).tolist()

    def _judged(self, sentences: list[str], samples: list[str]) -> list[float]:
        """Run the prompt scorer's one step as a batch."""
        steps = PromptScorer().steps(Ledger(), sentences, samples)
        replies = self._setting.answerer.replies([ask.messages for ask in next(steps).requests], [0.0], 3)
        try:
            steps.send([Reply(text) for (text,) in replies])
        except StopIteration as stop:
            return stop.value
        raise AssertionError("The prompt scorer took a second step.")

    def _new_detector(self, member: int | None) -> Detector:
        detector = CachedDetector(self._setting.cache, self._setting.precision)
        return detector if member is None else keep_member(detector, member)


def quality(passages: Sequence[Passage], scores: Sequence[Sequence[float]]) -> tuple[float, str]:
    """A sentence that a scorer could not judge gets the median."""
    found, wrong = np.concatenate(scores), np.concatenate([passage.wrong for passage in passages])
    found[np.isnan(found)] = np.nanmedian(found)
    groups = [passage.example.group for passage in passages for _ in passage.sentences]
    text = with_interval(lambda kept: average_precision_score(wrong[kept], found[kept]), groups)
    return 100 * average_precision_score(wrong, found), text


def measure(setting: Setting, passages: Sequence[Passage], names: Sequence[str]) -> Iterator[Point]:
    scoring = Scoring(setting)
    for name in names:
        for count in (3,) if setting.split == "train" else SAMPLES[name]:
            scores, calls = zip(*(scoring(name, passage, count) for passage in passages), strict=True)
            value, text = quality(passages, scores)
            unjudged = np.isnan(np.concatenate(scores)).sum()
            print(f"| {name} | {count} | {fmean(calls):.1f} | {text} | {unjudged} |", flush=True)
            yield Point(name, fmean(calls), value)


def load(setting: Setting, split: str, most: int) -> list[Passage]:
    return [Passage.of(example) for example in wiki_bio(setting.data, split, most, slice(20))]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--passages", type=int, default=20)
    arguments.add_argument("--scorer", action="append", choices=list(SAMPLES))
    arguments.add_argument("--plot", type=Path, help="where to write the PNG")
    setting = arguments.parse_args(namespace=Setting())

    passages = load(setting, setting.split, setting.passages)
    wrong = [label for passage in passages for label in passage.wrong]
    print(f"{len(passages)} passages, {len(wrong)} sentences; chance is {100 * fmean(wrong):.1f}\n")
    print("| scorer | samples | calls after the answer | NonFact AUC-PR | unjudged |\n|---|---|---|---|---|")
    points = list(measure(setting, passages, setting.scorer or list(SAMPLES)))
    if setting.plot:
        plot(points, 100 * fmean(wrong), len(passages), len(wrong) / len(passages), setting.plot)
    if setting.split == "test":
        whole = load(setting, "train", 119) + load(setting, "test", 119)
        _, text = quality(whole, [Scoring(setting)("unigram", passage, 20)[0] for passage in whole])
        sentences = sum(len(passage.sentences) for passage in whole)
        print(f"\nUnigram, all {sentences} sentences, 20 samples: {text}; published: {PUBLISHED['unigram']}")


if __name__ == "__main__":
    main()
