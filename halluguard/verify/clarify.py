"""Clarification after MixAlign (Zhang et al. 2023): match a question to records, and ask if several fit."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from halluguard.chat.protocol import Message, text_of
from halluguard.detect.words import meaningful_terms
from halluguard.errors import InputError
from halluguard.verify.ledger import Ask, Ledger
from halluguard.verify.method import Method, Outcome, first_answer
from halluguard.verify.replies import without_reasoning
from halluguard.verify.retrieval import Record, as_callable, as_text, retrieve, with_sources
from halluguard.verify.steps import Compute, Steps

NO_RECORD = "I found no record that fits the question."
_TEXT, _WANTED = "text", "wanted"
_EXTRACT = (
    "Records:\n{records}\n\nQuestion: {question}\n\n"
    "Do not answer. List the conditions that the question itself sets, each on a line as `field: value`, "
    "spelt as in the records where they mean the same. The fields are: {fields}. "
    f"End with `{_WANTED}: field` for the field that it asks about."
)
_CLARIFICATION = re.compile(r"Which .+ do you mean\?\n1\. ")
_UNSET = {"", "none", "null", "n/a", "any", "unknown", "unspecified", "not specified", "?"}


@dataclass(frozen=True, kw_only=True)
class Clarified(Outcome):
    constraints: tuple[tuple[str, str], ...]
    """The fields and values that the question was read to set."""
    records: tuple[Record, ...]
    """Those that fit."""
    clarification: str | None = None
    """The question for the user, while it is unanswered. It is then the `answer` too."""


@dataclass(frozen=True)
class Clarify(Method[Clarified]):
    """Answers from the records that fit the question.

    Args:
        retriever: Finds the candidates for a question. A dict's keys are its fields; text is one field.
        ask_user: Puts a question to the user and returns the reply. Without it, the question is returned.
    """

    retriever: Any
    ask_user: Callable[[str], str | None] | None = None

    def __post_init__(self) -> None:
        as_callable(self.retriever, "retriever")

    def steps(self, conversation: Sequence[Message], answer: str | None = None) -> Steps[Clarified]:
        """A conversation that ends in a clarification and its reply goes on from there."""
        texts = [text_of(message.get("content")) for message in conversation]
        replied: dict[str, str] = {}
        while len(texts) > 2 and _CLARIFICATION.match(texts[-2]):
            reply = texts.pop()
            replied.setdefault(texts.pop().strip(), reply)

        def ask_user(clarification: str) -> str | None:
            return replied.get(clarification.strip()) or (
                self.ask_user(clarification) if self.ask_user else None
            )

        return Method.steps(replace(self, ask_user=ask_user), conversation[: len(texts)], answer)

    def _work(self, ledger: Ledger, question: str, answer: str | None) -> Steps[Clarified]:
        if answer is not None:
            raise InputError("Clarify comes before an answer: leave the answer out.")
        (found,) = yield from retrieve(ledger, as_callable(self.retriever, "retriever"), [question])
        records = list({as_text(record): record for record in found}.values())
        constraints, wanted = (yield from _constraints(ledger, question, records)) if records else ([], None)
        records = [record for record in records if all(_fits(record, *pair) for pair in constraints)]
        outcome = partial(Clarified, constraints=tuple(constraints))
        while options := _options(records, wanted):
            field, values = options
            listed = "\n".join(f"{number}. {value}" for number, value in enumerate(values, 1))
            clarification = f"Which {'one' if field == _TEXT else field} do you mean?\n{listed}"
            reply = (yield Compute(partial(self.ask_user, clarification))) if self.ask_user else None
            chosen = _chosen(values, reply or "")
            if not 0 < len(chosen) < len(values):
                return outcome(answer=clarification, records=tuple(records), clarification=clarification)
            records = [record for record in records if _value(record, field) in chosen]
        if not records:
            return outcome(answer=NO_RECORD, records=())
        grounded = Ask.after("Which records do you mean?", with_sources(records, "Now answer my question."))
        return outcome(answer=(yield from first_answer(ledger, None, grounded)).text, records=tuple(records))


def _constraints(
    ledger: Ledger, question: str, records: Sequence[Record]
) -> Steps[tuple[list[tuple[str, str]], str | None]]:
    """Return the conditions and the field asked about. Failing the model, go by the question's words."""
    fields = {name.casefold(): name for record in records for name in _fields(record)}
    prompt = _EXTRACT.format(
        records="\n".join(map(as_text, records)), question=question, fields=", ".join(fields.values())
    )
    (reply,) = yield from ledger.ask("constraints", [Ask.alone(prompt)])
    names = "|".join(map(re.escape, [*fields, _WANTED]))
    # Lines or JSON: a quoted value ends at its quote, and a bare one with its line.
    pair = rf"""(?<!\w)({names})["'`*]*\s*[:=][ *]*(?:"([^"\n]*)"|(\d[\d.]*)(?=,\s*"|\s*}})|(.*))"""
    pairs = [
        (name.casefold(), "".join(value).strip(" `*',"))
        for name, *value in re.findall(pair, without_reasoning(reply.text) if reply else "", re.IGNORECASE)
    ]
    if not pairs:
        if reply:
            ledger.note("constraints", "the reply held no conditions.")
        return _named_in(question, records), None
    wanted = next((fields.get(value.casefold()) for name, value in pairs if name == _WANTED), None)
    wanted = None if wanted == _TEXT else wanted
    stated = [
        (fields[name], value) for name, value in pairs if name in fields and value.lower() not in _UNSET
    ]
    # A value for the wanted field is the model answering after all.
    return [(field, value) for field, value in stated if field != wanted], wanted


def _named_in(question: str, records: Sequence[Record]) -> list[tuple[str, str]]:
    pairs = (pair for record in records for pair in _fields(record).items())
    named = dict.fromkeys((field, value) for field, value in pairs if _holds(question, value))
    # Two values of one field, as in a comparison, cannot both be a condition.
    return [pair for pair in named if sum(field == pair[0] for field, _ in named) == 1]


def _options(records: Sequence[Record], wanted: str | None) -> tuple[str, list[str]] | None:
    """Return the field that tells the records apart best, and its values, unless the answer is the same."""
    values = {
        field: list(dict.fromkeys(_value(record, field) for record in records))
        for field in dict.fromkeys(name for record in records for name in _fields(record))
    }
    if wanted in values and len(values[wanted]) == 1:
        return None
    telling = [(field, found) for field, found in values.items() if field != wanted and len(found) > 1]
    # A user seldom knows an id, and reads short values best.
    return max(
        telling,
        key=lambda pair: (
            not re.search(r"(?i)(?:^|_| )(?:uu)?id$", pair[0]),
            len(pair[1]),
            -len("".join(pair[1])),
        ),
        default=None,
    )


def _chosen(values: list[str], reply: str) -> list[str]:
    reply = reply.strip(" .\n")
    if exact := [value for value in values if value.casefold() == reply.casefold()]:
        return exact
    if numbered := [value for number, value in enumerate(values, 1) if str(number) == reply]:
        return numbered
    shared = [len(meaningful_terms(value) & meaningful_terms(reply)) for value in values]
    return [value for value, count in zip(values, shared, strict=True) if count == max(shared)]


def _fields(record: Record) -> dict[str, str]:
    return {str(k): str(v) for k, v in record.items()} if isinstance(record, Mapping) else {_TEXT: record}


def _value(record: Record, field: str) -> str:
    return _fields(record).get(field, "not given")


def _fits(record: Record, field: str, value: str) -> bool:
    known = _fields(record).get(field)
    return known is None or _holds(known, value)


def _holds(text: str, value: str) -> bool:
    terms = meaningful_terms(value)
    return terms <= meaningful_terms(text) if terms else value.casefold() == text.casefold()
