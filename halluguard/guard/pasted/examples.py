"""Take few-shot examples out of a prompt. They are laid out like its sources, and are about other things."""

import re
from typing import NamedTuple

from halluguard.guard.pasted.cues import PARAGRAPH_GAP, Kind, label_kind

_FIELD = re.compile(r"^[ \t*#]*([A-Za-z][\w ]{0,30})\**:\**[ \t]*(\S?)", re.M)
_HEADING = re.compile(r"^[ \t]*#.{0,40}\bexamples?\b|\bexamples?\b[^\n.:]{0,40}:\W*$", re.I | re.M)


class _Form(NamedTuple):
    names: tuple[str, ...]
    """The labels of a paragraph's lines, from its first source on."""
    is_solved: bool
    """Its last label has an answer."""
    is_open: bool
    """It ends in a question, or in a label for the model to fill."""


def without_examples(text: str) -> str:
    """An example is a solved form, under a heading that says so or like the open form at the end."""
    paragraphs = PARAGRAPH_GAP.split(text)
    forms = [_form(paragraph) for paragraph in paragraphs]
    last = next(
        (form for form, text in zip(forms[::-1], paragraphs[::-1], strict=True) if text.strip()), None
    )
    to_solve = last.names if last and last.is_open else None
    kept, under_heading = [], False
    for paragraph, form in zip(paragraphs, forms, strict=True):
        heading = _HEADING.search(paragraph)
        if form.is_solved and (under_heading or to_solve in (form.names, form.names[:-1])):
            continue
        if heading and form.is_solved and not _form(paragraph[: heading.start()]).names:
            paragraph = paragraph[: heading.start()]
        kept.append(paragraph)
        under_heading = bool(heading) and (form.is_solved or not form.names)
    return text if kept == paragraphs else "\n\n".join(kept)


def _form(paragraph: str) -> _Form:
    fields = _FIELD.findall(paragraph)
    kinds = [label_kind(name) for name, _ in fields]
    if Kind.SOURCE not in kinds:
        return _Form((), False, False)
    names = tuple(name.lower() for name, _ in fields[kinds.index(Kind.SOURCE) :])
    is_open = kinds[-1] is Kind.QUESTION or (not fields[-1][1] and paragraph.rstrip(" *\r\n").endswith(":"))
    return _Form(names, not is_open and kinds[-1] is not Kind.SOURCE, is_open)
