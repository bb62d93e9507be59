"""Each feature as a call to an interface."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from benchmarks.interfaces.interfaces import Interface
from benchmarks.interfaces.texts import Case


class Feature(NamedTuple):
    call: Callable[[Interface, Case], None]
    shape: Callable[[Case], Case] = lambda case: case
    """Keeps the parts of a case that the feature takes."""


def _check(way: Interface, case: Case) -> None:
    way.check([case])


def _ask(way: Interface, case: Case) -> None:
    way.ask(case)


def _without_context(case: Case) -> Case:
    return replace(case, context="")


def _quoting(case: Case) -> Case:
    """An answer that passes. After a flagged sentence, a stream's later ones would cost nothing."""
    return replace(case, answer=case.context[: len(case.answer)])


FEATURES = {
    "refine": Feature(lambda way, case: way.refine([case]), lambda case: case.pasted),
    "check on context": Feature(_check, lambda case: replace(case, samples=())),
    "check on knowledge": Feature(_check, lambda case: Case(case.prompt, case.answer)),
    "check on samples": Feature(_check, _without_context),
    "guard": Feature(_ask),
    "guard, pasted source": Feature(_ask, lambda case: case.pasted),
    "stream": Feature(lambda way, case: way.stream(case)),
    "stream by sentence": Feature(
        lambda way, case: way.stream(case, on_flag="block", release="sentence"),
        _quoting,
    ),
    "samples": Feature(lambda way, case: way.ask(case, samples=3), _without_context),
    "revise": Feature(lambda way, case: way.ask(case, on_flag="revise")),
    "eval": Feature(lambda way, case: way.evaluate([{"question": case.prompt, "context": case.context}])),
}

ON_ROWS: dict[str, Callable[[Interface, list[Case]], None]] = {
    "refine": lambda way, cases: way.refine(cases),
    "check on context": lambda way, cases: way.check(cases),
    "eval of recorded answers": lambda way, cases: way.evaluate(
        [
            {"question": case.prompt, "context": case.context, "answer": case.answer, "reference": "yes"}
            for case in cases
        ]
    ),
}
