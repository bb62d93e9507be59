"""Whether an answer holds its reference. No judge is needed."""

import re
import unicodedata
from decimal import Decimal

from halluguard.evaluate.questions import Question

_NUMBER = r"(?:(?<![\w)])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?"
# Chinese, Japanese and Thai put no spaces between words, so each character stands alone.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"(?P<number>{_NUMBER})|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+(?:\+\+|#)?")
_DOT_IN_INITIALS = re.compile(r"(?<=\b[a-z])\.(?=[a-z]\b)")
_ACCENT = re.compile("[\u0300-\u036f]")
_ARTICLES = {"a", "an", "the"}


def is_correct(answer: str, question: Question) -> bool | None:
    """None where the question has no reference."""
    if not question.references:
        return None
    if question.numeric:
        return any(_final_number(answer) == _tokens(reference) for reference in question.references)
    return any(_holds(answer, reference) for reference in question.references)


def _holds(answer: str, reference: str) -> bool:
    said, wanted = _tokens(answer), _tokens(reference)
    if not wanted:
        return reference.strip() in answer
    if set(wanted) - _ARTICLES:
        said, wanted = ([token for token in tokens if token not in _ARTICLES] for tokens in (said, wanted))
    return any(said[start : start + len(wanted)] == wanted for start in range(len(said)))


def _final_number(answer: str) -> list[str | Decimal]:
    """The first number after GSM8K's `####` mark, or else the last one."""
    _, mark, rest = answer.rpartition("####")
    # The same four signs open a markdown heading, which has more lines below it.
    is_result = mark and "\n" not in rest.strip()
    numbers: list[str | Decimal] = [
        t for t in _tokens(rest if is_result else answer) if isinstance(t, Decimal)
    ]
    return numbers[:1] if is_result else numbers[-1:]


def _tokens(text: str) -> list[str | Decimal]:
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()
    plain = _DOT_IN_INITIALS.sub("", plain).replace("−", "-").replace("-$", "-").replace("{,}", ",")
    return [
        Decimal(match[0].replace(",", "")) if match["number"] else match[0]
        for match in _TOKEN.finditer(plain)
    ]
