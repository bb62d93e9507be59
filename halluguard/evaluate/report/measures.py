"""How each measure is named and written for people."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

Estimate = Mapping[str, Any]

STAGE_NAMES = {"0": "Clean", "1": "Punctuation", "2": "Typos", "3": "Key terms"}
QUALITY = ("accuracy", "hi", "cqs", "wr", "risk")


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    meaning: str
    higher_is_better: bool = False
    decimals: int = 2
    is_percent: bool = False

    def text(self, value: float | None) -> str:
        return "–" if value is None else self._number(value) + "%" * self.is_percent

    def signed(self, value: float) -> str:
        number = self._number(abs(value))
        return number if not float(number.replace(",", "")) else ("+" if value > 0 else "−") + number

    def span(self, estimate: Estimate, *, signed: bool = False) -> str:
        if estimate["low"] is None:
            return "no interval"
        write = self.signed if signed else self._number
        return f"{write(estimate['low'])} to {write(estimate['high'])}"

    def tone(self, difference: Estimate, centre: float = 0.0) -> str:
        """`better` or `worse` only where the whole interval says so, and the figure as written does too."""
        if difference["low"] is None or difference["low"] <= centre <= difference["high"]:
            return "unclear"
        if self.signed(difference["value"] - centre) == self.signed(0):
            return "unclear"
        return "better" if (difference["value"] > centre) == self.higher_is_better else "worse"

    def _number(self, value: float) -> str:
        return f"{value * 100 if self.is_percent else value:,.{self.decimals}f}".replace("-", "−")


MEASURES = {
    measure.name: measure
    for measure in (
        Measure("accuracy", "Accuracy", "The answer holds a reference.", True, 1, is_percent=True),
        Measure("hi", "HI", "Hallucination Index, by the judge: 0 is accurate, 1 is made up."),
        Measure("cqs", "CQS", "Content Quality Score, by the judge: 1 is relevant and coherent.", True),
        Measure(
            "wr", "WR", "Win rate against the control. A tie is half a win, so 50% is even.", True, 1, True
        ),
        Measure("risk", "Risk", "The detector's chance that the answer holds an error."),
        Measure("relevance", "Relevance", "Of the descriptions that were added, by the judge.", True),
        Measure("coherence", "Coherence", "Of the descriptions that were added, by the judge.", True),
        Measure("seconds", "Seconds", "Time for one row. A reused step counts at its first cost."),
        Measure("calls", "Calls", "Chat-model requests for one row."),
        Measure("input_tokens", "Tokens in", "For one row.", decimals=0),
        Measure("output_tokens", "Tokens out", "For one row.", decimals=0),
        Measure("cost", "Dollars", "For one row, at LiteLLM's list price.", decimals=6),
    )
}


def scored(summary: Mapping[str, Any], names: Iterable[str]) -> list[Measure]:
    """Those of the measures that any arm has."""
    return [
        MEASURES[name] for name in names if any(arm[name] is not None for arm in summary["arms"].values())
    ]
