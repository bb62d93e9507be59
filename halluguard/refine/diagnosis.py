"""What the stage classifier says about a text."""

from bisect import bisect_right
from typing import NamedTuple

CASES = (str.lower, str.capitalize, str.upper)
MARKS = ("", ",", ".", "?")


class Tag(NamedTuple):
    wrong: float
    """The log-odds that another word was meant."""
    cases: list[float]
    """The chance of each of `CASES`."""
    marks: list[float]
    """The chance that each of `MARKS` should follow."""


class Diagnosis(NamedTuple):
    stages: list[float]
    """The chance that the highest stage needed is 0, 1, 2 and 3."""
    starts: list[int]
    tags: list[Tag]

    @property
    def stage(self) -> int:
        return self.stages.index(max(self.stages))

    def at(self, offset: int) -> Tag:
        return self.tags[bisect_right(self.starts, offset) - 1]
