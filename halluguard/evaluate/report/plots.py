"""Where the marks of a plot go. Places are percentages of its width, so it fits any screen."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from halluguard.evaluate.report.measures import Measure


class Dot(NamedTuple):
    arm: str
    at: float
    low: float
    high: float
    value: str
    span: str


class Plot(NamedTuple):
    measure: Measure
    ticks: list[tuple[float, str]]
    stages: dict[str, list[Dot]]
    even: float | None
    """Where a win rate of one half stands."""


def plot(summary: Mapping[str, Any], measure: Measure) -> Plot | None:
    """A dot and its interval for each arm at each sabotage stage, on one scale."""
    estimates = {
        (stage, name): estimate
        for stage in map(str, summary["stages"])
        for name, arm in summary["arms"].items()
        if (estimate := arm["stages"].get(stage, {}).get("estimates", {}).get(measure.name))
    }
    if not estimates:
        return None
    ends = [
        each[end] for each in estimates.values() for end in ("value", "low", "high") if each[end] is not None
    ]
    ticks = _ticks(*(extreme([*ends, 0.5] if measure.name == "wr" else ends) for extreme in (min, max)))

    def place(value: float) -> float:
        return round(100 * (value - ticks[0]) / (ticks[-1] - ticks[0]), 2)

    stages: dict[str, list[Dot]] = {}
    for (stage, name), each in estimates.items():
        at, low, high = (
            place(each["value"] if each[end] is None else each[end]) for end in ("value", "low", "high")
        )
        stages.setdefault(stage, []).append(
            Dot(name, at, low, high, measure.text(each["value"]), measure.span(each))
        )
    labels = [(place(tick), f"{tick:.0%}" if measure.is_percent else f"{tick:.2g}") for tick in ticks]
    return Plot(measure, labels, stages, place(0.5) if measure.name == "wr" else None)


def _ticks(low: float, high: float) -> list[float]:
    steps = next(count for count in (20, 10, 4) if (high - low) * count <= 4)
    first = min(math.floor(low * steps), steps - 1)
    return [index / steps for index in range(first, max(math.ceil(high * steps), first + 1) + 1)]
