"""What a summary shows, in sentences. None claims more than its interval allows."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from halluguard.evaluate.report.measures import MEASURES, Measure

_FEWEST_QUESTIONS = 30
_MOST_UNCLEAR = 2
_NOUNS = {"accuracy": "accuracy", "hi": "the Hallucination Index", "risk": "the detector's risk"}


class Finding(NamedTuple):
    figure: str
    tone: str
    text: str


def findings(summary: Mapping[str, Any]) -> list[Finding]:
    """Speak of the best measure that the run has: accuracy, or else the judge's, or else the detector's."""
    control = summary["control"]
    scored = (MEASURES[name] for name in _NOUNS if summary["arms"][control][name] is not None)
    measure = next(scored, None)
    found = list(_comparisons(summary, measure)) if measure else []
    if found and summary["questions"] < _FEWEST_QUESTIONS:
        count = summary["questions"]
        found.append(Finding(f"n = {count}", "unclear", "So few questions make every interval unreliable."))
    if not measure:
        text = f"No answer of {control} was scored. That takes a reference, a judge or the detector."
        found.append(Finding("–", "unclear", text))
    if failed := sum(arm["failed"] for arm in summary["arms"].values()):
        total = sum(arm["n"] for arm in summary["arms"].values())
        found.append(Finding(str(failed), "worse", f"{failed} of {total} rows failed, and are not scored."))
    if left_out := len(summary["left_out"]):
        text = f"{left_out} of the input's rows could not be read. The first is {summary['left_out'][0]}"
        found.append(Finding(str(left_out), "worse", text))
    return found


def _comparisons(summary: Mapping[str, Any], measure: Measure) -> Iterator[Finding]:
    control, noun = summary["control"], _NOUNS[measure.name]
    figures = summary["arms"][control]
    if cost := figures["against_clean"].get(measure.name):
        yield _change(measure, cost, "Sabotage", f"{noun} for {control}")
    elif len(summary["arms"]) == 1:
        value, estimate = measure.text(figures[measure.name]), figures["estimates"][measure.name]
        yield Finding(value, "unclear", f"For {control}, {noun} is {value} ({measure.span(estimate)}).")
    for prompts in ("sabotaged", "clean"):
        what = noun + (f" on {prompts} prompts" if summary["stages"] != [0] else "")
        found = {
            name: finding
            for name, arm in summary["arms"].items()
            if (finding := _of_arm(name, arm, measure, what, is_sabotaged=prompts == "sabotaged"))
        }
        unclear = [name for name, finding in found.items() if finding.tone == "unclear"]
        if len(unclear) > _MOST_UNCLEAR:
            yield from (finding for finding in found.values() if finding.tone != "unclear")
            text = f"No clear difference to {what} from {', '.join(unclear)}."
            yield Finding(f"{len(unclear)} arms", "unclear", text)
        else:
            yield from found.values()


def _of_arm(
    name: str, arm: Mapping[str, Any], measure: Measure, what: str, *, is_sabotaged: bool
) -> Finding | None:
    differences = arm["sabotaged"] if is_sabotaged else arm["stages"].get("0", {}).get("differences", {})
    if measure.name not in differences:
        return None
    finding, share = _change(measure, differences[measure.name], name, what), arm["won_back"]
    if is_sabotaged and share and (share["low"] or 0) > 0:
        won = "It wins back {value:.0%} of the loss ({low:.0%} to {high:.0%}).".format(**share)
        return finding._replace(text=f"{finding.text} {won}")
    return finding


def _change(measure: Measure, difference: Mapping[str, Any], subject: str, what: str) -> Finding:
    tone, figure = measure.tone(difference), measure.signed(difference["value"])
    verb = "raises" if difference["value"] > 0 else "lowers"
    claim = "makes no clear difference to" if tone == "unclear" else verb
    amount = f"{figure}{' points' * measure.is_percent} ({measure.span(difference, signed=True)})"
    return Finding(figure, tone, f"{subject} {claim} {what}: {amount}.")
