"""What both benchmarks are run with."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

from memo import Memo
from replies import Answerer

from halluguard import Detector
from halluguard.detect.probe import Probe
from halluguard.detect.training.cache import DEFAULT_CACHE, CachedModel
from halluguard.detect.training.examples import Split
from halluguard.lm.names import Precision

sys.path.append(str(Path(__file__).parents[1] / "detector"))
from intervals import with_interval

__all__ = ["CachedDetector", "Setting", "parser", "with_interval"]


class CachedDetector(Detector):
    def __init__(self, cache: Path, precision: Precision | None) -> None:
        super().__init__(precision=precision)
        self._cache = cache

    def model_for(self, probe: Probe) -> CachedModel:
        return CachedModel(super().model_for(probe), self._cache / "states")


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
