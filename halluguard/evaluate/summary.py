"""Turn a run's rows into figures. A value that a row lacks is left out, and never taken for zero."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from halluguard.evaluate.intervals import Estimate, mean, ratio

Row = Mapping[str, Any]

SHARES = ("accuracy", "hi", "cqs", "wr", "relevance", "coherence", "risk")
MEASURES = (*SHARES, "seconds", "calls", "input_tokens", "output_tokens", "cost")
_QUALITY = ("accuracy", "hi", "cqs", "risk")
_COLUMNS = {measure: measure for measure in MEASURES} | {"accuracy": "correct"}


def summarise_arms(rows: Sequence[Row], control: str, seed: int) -> dict[str, dict[str, Any]]:
    """Return each arm's figures over all its rows, with those of each sabotage stage under `stages`."""
    comparison = _Comparison([row for row in rows if row["arm"] == control], seed)
    arms = {}
    for name in dict.fromkeys(row["arm"] for row in rows):
        own = [row for row in rows if row["arm"] == name]
        arms[name] = comparison.figures(own, is_control=name == control) | {
            "stages": {
                str(stage): comparison.figures(
                    [row for row in own if row["stage"] == stage], is_control=name == control
                )
                for stage in sorted({row["stage"] for row in own})
            }
        }
    return arms


class _Comparison:
    def __init__(self, control: Sequence[Row], seed: int) -> None:
        self._control = {(row["id"], row["stage"]): row for row in control}
        self._seed = seed

    def figures(self, rows: Sequence[Row], *, is_control: bool) -> dict[str, Any]:
        estimates = {measure: self._mean(rows, measure) for measure in MEASURES}
        outcomes = Counter(row["wr"] for row in rows)
        sabotaged = [row for row in rows if row["stage"]]
        return {
            "n": len(rows),
            "failed": sum(bool(row["error"]) for row in rows),
            **{measure: estimate and estimate["value"] for measure, estimate in estimates.items()},
            "wins": outcomes[1],
            "ties": outcomes[0.5],
            "losses": outcomes[0],
            "estimates": _known(estimates),
            "differences": _known({} if is_control else {m: self._difference(rows, m) for m in MEASURES}),
            "sabotaged": _known({} if is_control else {m: self._difference(sabotaged, m) for m in _QUALITY}),
            "against_clean": _known({m: self._difference(sabotaged, m, stage=0) for m in _QUALITY}),
            "won_back": None if is_control else self._won_back(sabotaged),
        }

    def _mean(self, rows: Sequence[Row], measure: str) -> Estimate | None:
        values = ((row["id"], row[_COLUMNS[measure]]) for row in rows)
        return mean([(question, value) for question, value in values if value is not None], self._seed)

    def _difference(self, rows: Sequence[Row], measure: str, stage: int | None = None) -> Estimate | None:
        """From the control's answer to the same question, at the same stage unless one is given."""
        column = _COLUMNS[measure]
        pairs = ((row["id"], row[column], self._of_control(row, column, stage)) for row in rows)
        return mean([(id_, own - other) for id_, own, other in pairs if None not in (own, other)], self._seed)

    def _won_back(self, rows: Sequence[Row]) -> Estimate | None:
        """The accuracy gained on sabotaged prompts, as a share of what the control loses on them."""
        triples = (
            (row["id"], row["correct"], self._of_control(row, "correct"), self._of_control(row, "correct", 0))
            for row in rows
        )
        parts = [
            (id_, own - damaged, clean - damaged)
            for id_, own, damaged, clean in triples
            if None not in (own, damaged, clean)
        ]
        return ratio(parts, self._seed)

    def _of_control(self, row: Row, column: str, stage: int | None = None) -> Any:
        return self._control.get((row["id"], row["stage"] if stage is None else stage), {}).get(column)


def _known(estimates: Mapping[str, Estimate | None]) -> dict[str, Estimate]:
    return {measure: estimate for measure, estimate in estimates.items() if estimate}
