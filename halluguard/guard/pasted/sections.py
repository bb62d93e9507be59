"""Cut a message at its tags and fences, and what lies between them at labels."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from halluguard.guard.pasted import cues
from halluguard.guard.pasted.cues import Kind
from halluguard.guard.pasted.labels import Section, labelled_sections

_RULE = re.compile(r"^[ \t]*[-=_*#]{3,}[ \t]*\r?$", re.M)
_OPENING = re.compile(r"<([A-Za-z][\w-]{0,40})(?:\s[^<>]{0,300})?>|(\"\"\"|```)((?<=`)[\w+-]*)?")
_ANY_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,40})(?:\s[^<>]{0,300})?>")
_TEXT_FORMATS = ("text", "txt", "md", "markdown", "json", "csv", "yaml")


def read_sections(text: str, *, from_user: bool) -> list[Section]:
    sections = _fields(text) or _delimited(_RULE.sub("", text), from_user)
    return [section for section in sections if section.body.strip() or section.lead_in]


def _fields(text: str) -> list[Section]:
    """Read a message that is one JSON object with a question, whose keys are then its labels."""
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith("{"):
            sections = [
                Section(_key_kind(key) or Kind.OTHER, item if isinstance(item, str) else _dump(item))
                for key, value in json.loads(text).items()
                for item in (value if isinstance(value, list) else [value])
            ]
            if {Kind.QUESTION, Kind.SOURCE} <= {section.kind for section in sections}:
                return sections
    return []


def _dump(value: object) -> str:
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _key_kind(key: str) -> Kind | None:
    return cues.label_kind(re.sub("[_-]", " ", key))


def _delimited(text: str, from_user: bool) -> Iterator[Section]:
    start = position = 0
    around = Kind.UNMARKED
    unclosed: set[str] = set()
    # A fence without a partner was only spoken of, as in: the text between ``` marks.
    unpaired = {fence for fence in ('"""', "```") if text.count(fence) % 2}
    while opening := _OPENING.search(text, position):
        tag, fence, language = opening.groups()
        position, closing = opening.end(), fence or f"</{tag}>"
        kind = _key_kind(tag) if tag else Kind.SOURCE
        in_a_line = text[opening.start() - 1 : opening.start()] not in ("", "\n")
        if kind is None or closing in unclosed:
            continue
        if in_a_line and (closing in unpaired or (tag and _opens_again(text, opening))):
            unpaired.discard(closing)
            continue
        if (end := text.find(closing, position)) < 0:
            unclosed.add(closing)
            continue
        before, body = text[start : opening.start()], text[position:end]
        *_, last = sections = labelled_sections(before, around, from_user=from_user)
        # A fence amid the text of a source is part of it, and the source goes on after it.
        is_amid_source = fence and last.kind is Kind.SOURCE and (last.body or around is Kind.SOURCE)
        around = Kind.SOURCE if is_amid_source else Kind.UNMARKED
        if fence and not is_amid_source and not _holds_source(before, body, fence, language):
            kind = Kind.OTHER
        yield from sections
        yield Section(kind, _without_tags(body) if tag else body)
        start = position = end + len(closing)
    yield from labelled_sections(text[start:], around, from_user=from_user)


def _opens_again(text: str, opening: re.Match[str]) -> bool:
    """A tag that opens again before it closes was only spoken of, as in: the text in <doc> tags."""
    following = re.compile(rf"<(/?){opening[1]}[\s>]").search(text, opening.end())
    return following is not None and not following[1]


def _without_tags(body: str) -> str:
    """What is never closed is text, as in `List<String>`."""
    closed = {name for slash, name in _ANY_TAG.findall(body) if slash}
    return _ANY_TAG.sub(lambda tag: "" if tag[2] in closed else tag[0], body)


def _holds_source(before: str, body: str, fence: str, language: str) -> bool:
    lead_in = "".join(cues.sentences_of(before[-300:])[-1:])
    if not cues.may_lead_to_evidence(lead_in):
        return False
    if fence != "```" or language:
        return not language or language in _TEXT_FORMATS
    is_data = body.lstrip().startswith(("{", "["))
    return is_data or len(re.findall(r"[=;{}()<>_]", body)) * 5 <= cues.word_count(body)
