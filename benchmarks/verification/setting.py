"""What both benchmarks are run with."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from benchmarks.verification.memo import Memo
from benchmarks.verification.replies import Answerer
from halluguard.detect.training.cache import DEFAULT_CACHE
from halluguard.detect.training.examples import Split
from halluguard.lm.names import Precision


@dataclass
class Setting(argparse.Namespace):
    data: Path = Path()
    model: str | None = None
    precision: Precision | None = None
    split: Split = "test"
    cache: Path = DEFAULT_CACHE

    @property
    def memo(self) -> Memo:
        return Memo(self.cache)

    @property
    def answerer(self) -> Answerer:
        return Answerer(self.model, self.precision)


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="a LiteLLM name; by default the small local model")
    parser.add_argument("--int8", action="store_const", const="int8", dest="precision")
    parser.add_argument(
        "--validation",
        action="store_const",
        const="train",
        dest="split",
        help="the rows that choices are made on",
    )
    parser.add_argument("--cache", type=Path)
    return parser
