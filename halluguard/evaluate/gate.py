"""Limits on a summary's figures, for CI."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from halluguard.errors import InputError
from halluguard.evaluate.summary import MEASURES, SHARES


@dataclass(frozen=True)
class Limit:
    arm: str | None
    """None stands for every arm but the control, or for the only one."""
    measure: str
    bound: float
    is_floor: bool

    @classmethod
    def parse(cls, text: str, *, is_floor: bool) -> "Limit":
        name, _, number = text.rpartition("=")
        arm, _, measure = (name.strip() or ("accuracy" if is_floor else "hi")).rpartition(".")
        try:
            bound = float(number)
        except ValueError:
            bound = math.nan
        if measure not in (*MEASURES, "failed") or not math.isfinite(bound):
            raise InputError(
                f"Cannot read the limit {text!r}: write ARM.MEASURE=NUMBER, as in mpr.accuracy=0.8, "
                f"with one of {', '.join(MEASURES)} or failed."
            )
        if measure in SHARES and not 0 <= bound <= 1:
            raise InputError(f"{measure} runs from 0 to 1, so {text!r} can decide nothing: give a share.")
        return cls(arm or None, measure, bound, is_floor)


def parse_limits(floors: Sequence[str], ceilings: Sequence[str]) -> list[Limit]:
    limits = [Limit.parse(text, is_floor=True) for text in floors]
    return limits + [Limit.parse(text, is_floor=False) for text in ceilings]


def require_arms(limits: Sequence[Limit], arms: Collection[str]) -> None:
    for limit in limits:
        if limit.arm is not None and limit.arm not in arms:
            raise InputError(f"A limit names {limit.arm!r}, but this run's arms are {', '.join(arms)}.")


def breaches(summary: Mapping[str, Any], limits: Sequence[Limit]) -> list[str]:
    """Say which limits are broken. Failed rows break an arm's limits unless one of them allows for it."""
    tested = [name for name in summary["arms"] if name != summary["control"]] or [summary["control"]]
    found: list[str] = []
    for name, figures in summary["arms"].items():
        own = [limit for limit in limits if limit.arm == name or (limit.arm is None and name in tested)]
        allowances = [limit for limit in limits if limit.measure == "failed" and limit.arm in (name, None)]
        if own:
            found += _broken(name, figures, [*own, *(allowances or [Limit(name, "failed", 0, False)])])
    return found


def _broken(name: str, figures: Mapping[str, Any], limits: Sequence[Limit]) -> Iterator[str]:
    for limit in dict.fromkeys(limits):
        value = figures[limit.measure]
        if value is None:
            yield f"{name}.{limit.measure} was not scored"
        elif value < limit.bound if limit.is_floor else value > limit.bound:
            side = "under" if limit.is_floor else "over"
            yield f"{name}.{limit.measure} is {value:.4g}, {side} {limit.bound:g}"
