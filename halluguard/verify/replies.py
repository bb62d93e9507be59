"""Take what was asked for out of a reply that may be chatty."""

import re

from halluguard.detect.chatter import is_chatter
from halluguard.detect.claims import sentences

_REASONING = re.compile(r"\A.*?</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)
_MARKER = re.compile(
    r"^[\s\"'\[,>#*•-]*(?:(?:Q(?:uestion)?|A(?:nswer)?) ?\d*[:.)]|\d{1,2}[.):](?!\d))?[\s*]*"
)
_NUMBERED = re.compile(r"^\W*(?:A(?:nswer)? ?)?(\d{1,2})[.):](?!\d)\**\s*", re.MULTILINE)
_PAIRED_ANSWER = re.compile(r"(?:^|(?<=\?))\W*A(?:nswer)? ?\d*:\**", re.MULTILINE)
_TO_THE_USER = re.compile(
    r"(?:would|do|did) you (?:like|want|need|have any)\b|(?:shall|should|can|may|how (?:can|may)) I\b"
    r"|is there anything\b|anything else\b|does (?:this|that) help\b",
    re.IGNORECASE,
)
_NEW = r"(?:revised|corrected|final|improved|updated|rewritten|verified|refined)"
_LABEL = re.compile(
    rf"(?:[^\n]{{0,100}}?\bhere(?:['’]s| is)\b[^\n:]{{0,40}}?"
    rf"\b(?:{_NEW}|answer|response|revision)\b[^\n:]{{0,80}}"
    rf"|[#* ]*(?:{_NEW} ){{1,2}}(?:answer|response|version)\**):\**\s*",
    re.IGNORECASE,
)
_ABSTAINS = re.compile(
    r"\b(?:n[o'’]t|cannot|unable to)\b.{0,20}\b(?:know|sure|certain|verify|confirm|information|say)\b"
    r"|n['’]t (?:know|verify|confirm|say|have)\b|\bno (?:idea|information)\b",
    re.IGNORECASE,
)
_APPROVES = re.compile(
    r"\W*(?:no (?:changes?|corrections?|revisions?|issues?|errors?|problems?)(?: (?:are|is|were))?"
    r"(?: (?:needed|necessary|required|found))?\s*(?:[^\w\s]|$)"
    r"|(?:the|my|this) (?:\w+ )?(?:draft|answer|response) (?:is|was|looks|seems) (?:already |\w+ly )?"
    r"(?:correct|accurate|fine|right|good|consistent)\b(?!.*\b(?:but|however|except)\b))",
    re.IGNORECASE | re.DOTALL,
)


def without_reasoning(reply: str) -> str:
    return _REASONING.sub("", reply).strip()


def questions_in(reply: str) -> list[str]:
    """Return each question once, without its list marker. An offer of more help is no question."""
    found = []
    for line in without_reasoning(reply).splitlines():
        for piece in line.split("?")[:-1]:
            question = _MARKER.sub("", piece) + "?"
            last_sentence = question[max((start for start, _ in sentences(question)), default=0) :]
            if len(question.split()) > 1 and not _TO_THE_USER.match(last_sentence):
                found.append(question)
    return list(dict.fromkeys(found))


def pairs_in(reply: str) -> dict[str, str]:
    """Read questions that are each followed by "A:" and an answer."""
    parts = _PAIRED_ANSWER.split(without_reasoning(reply))
    return {
        asked[-1]: answer
        for before, after in zip(parts, parts[1:], strict=False)  # noqa: RUF007
        if (asked := questions_in(before)) and (answer := after.strip().partition("\n")[0].strip())
    }


def numbered_in(reply: str, count: int) -> list[str]:
    """Return answers 1 to `count`, blank where one is missing."""
    text = without_reasoning(reply)
    _, *parts = _NUMBERED.split(text)
    if parts:
        by_number = dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
        return [by_number.get(number + 1, "").strip().partition("\n\n")[0] for number in range(count)]
    lines = [text] if count == 1 else [line for line in text.splitlines() if line.strip()]
    # Without numbers, only the right count says which line answers which question.
    return [_MARKER.sub("", line) for line in lines] if len(lines) == count else [""] * count


def answer_in(reply: str) -> str:
    """Drop the talk around an answer. Blank where it is all talk, but admitting ignorance is an answer."""
    paragraphs = re.split(r"(?<=\n\n)", without_reasoning(reply))
    for end in (0, -1):
        while paragraphs and _is_talk(paragraphs[end]):
            del paragraphs[end]
    text = "".join(paragraphs).strip()
    # An apology for the draft, say, which the reader never saw.
    text = text[next((start for start, end in sentences(text) if not _is_talk(text[start:end])), 0) :]
    return text[label.end() :] if (label := _LABEL.match(text)) else text


def approves(reply: str) -> bool:
    """Whether a reply only says that the answer needs no change."""
    return bool(_APPROVES.match(without_reasoning(reply)))


def first_of(reply: str, *words: str) -> str | None:
    """Return the one of `words` that opens the reply, or else the only one in it."""
    text = without_reasoning(reply).lower()
    choice = rf"({'|'.join(words)})\b(?! (?:idea|way|information))"
    if opening := re.match(rf"\W*(?:answer\W+)?{choice}", text):
        return opening[1]
    # Further in, a word is a verdict only where it ends a clause: "no" is also part of "no doubt".
    found = set(re.findall(rf"(?<!not )\b{choice}(?=\s*(?:[^\w\s]|$))", text))
    return found.pop() if len(found) == 1 else None


def _is_talk(paragraph: str) -> bool:
    parts = [paragraph[start:end] for start, end in sentences(paragraph)]
    is_markup = any(mark in paragraph for mark in "`{}[]#|")
    return not (is_markup or _ABSTAINS.search(paragraph)) and all(map(is_chatter, parts))
