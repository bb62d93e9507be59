"""Show results to a person. Every piece goes through `Text`, so no one's words are read as markup."""

import shlex
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from halluguard.cli.terminal import printable

Fields = Mapping[str, Any]

_COLOURS = {"passed": "green", "unsure": "yellow", "flagged": "bold red", "unchecked": "magenta"}


def heading(place: str, problem: str | None) -> None:
    if place:
        _line((f"\n{place}", "bold"), (f": {problem}" if problem else "", "red"))


def refinement(result: Fields) -> None:
    """Print the lines that changed, before and after."""
    original, edits = result["original"], result["edits"]
    before = _marked(original, ((edit["start"], edit["end"], edit["before"], "red") for edit in edits))
    after = _marked(original, ((edit["start"], edit["end"], edit["after"], "green") for edit in edits))
    for old, new in zip_longest(before.split(), after.split(), fillvalue=Text()):
        if old.plain != new.plain:
            Console().print(Text.assemble(("- ", "red"), old, ("\n+ ", "green"), new), soft_wrap=True)
    if not edits:
        _line(("The prompt is unchanged.", "dim"))
    for description in result["descriptions"]:
        _line(("+ Background: ", "green"), (description, ""))


def checked_answer(answer: str, result: Fields) -> None:
    """Print the answer with its claims in colour, a line for each claim, and the verdict."""
    claims = result["claims"]
    spans = ((claim["start"], claim["end"], claim["text"], _COLOURS[claim["verdict"]]) for claim in claims)
    Console().print(_marked(answer, spans), end="\n\n", soft_wrap=True)
    for claim in claims:
        _line(
            (f"  {claim['verdict']:<10}", _COLOURS[claim["verdict"]]),
            (f"{_risk(claim):<6}{claim['basis']:<11}", "dim"),
            (" ".join(claim["text"].split()), ""),
            (f" ({claim['reason']})" if claim.get("reason") else "", "dim"),
        )
        if claim.get("evidence") and claim["verdict"] != "passed":
            _line((f"{'evidence':>26}   {' '.join(claim['evidence']['text'].split())}", "dim"))
    _line(
        (f"Verdict: {result['verdict']}", _COLOURS[result["verdict"]]),
        (f", risk {_risk(result)}" if result["risk"] is not None else "", ""),
        (f" ({result['reason']})" if result["reason"] else "", ""),
    )


def exchange(result: Fields) -> None:
    if result["refinement"]:
        refinement(result["refinement"])
        _line()
    checked_answer(result["answer"], result)
    if result["calls"] > 1:
        purpose = "to revise a flagged first answer" if result["action"] == "revise" else "with samples"
        _line((f"Chat-model calls: {result['calls']}, {purpose}", "dim"))


def saved(option: str, folder: Path) -> None:
    _line((f"Saved. Use it with {option} {shlex.quote(str(folder))}", ""))


def _risk(result: Fields) -> str:
    return "-" if result["risk"] is None else f"{result['risk']:.2f}"


def _marked(text: str, spans: Iterable[tuple[int, int, str, str]]) -> Text:
    """Return `text` with each span replaced by its own words, in its own style."""
    marked, done = Text(), 0
    for start, end, words, style in spans:
        marked.append(printable(text[done:start])).append(printable(words), style)
        done = end
    return marked.append(printable(text[done:]))


def _line(*parts: tuple[str, str]) -> None:
    Console().print(Text.assemble(*((printable(words), style) for words, style in parts)), soft_wrap=True)
