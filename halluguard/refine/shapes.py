"""Tell by its form alone whether a line could be a follow-up, a self-correction or a fragment."""

import re
from enum import Enum, auto

from halluguard.refine.draft import Chat
from halluguard.refine.openers import VERBS, first_words, is_full_question, is_instruction, is_question
from halluguard.refine.wording import PERSONAL_PRONOUNS, QUESTION_WORDS, words_of

_ASKS = "|".join(sorted(QUESTION_WORDS))
_HESITATION = r"u[hm]+|erm?|oops|whoops|(?:scratch|scrap|strike) that"
_MARKER = rf"(?:{_HESITATION}|no|sorry|wait|ah|oh|rather|actually|instead|[Ii] meant?|make that)"
RETRACTION = re.compile(rf"(?<=[ ,]){_MARKER}\b")
# Alone, most markers are ordinary words: "why is there no water", "how long should I wait".
_CLEAR_RETRACTION = re.compile(
    rf" (?:{_HESITATION}|or rather|{_MARKER}[, ]+{_MARKER}|(?:no|sorry),? (?i:{_ASKS}))\b"
    r"|, (?:no|sorry|I mean),? "
)
LINK = re.compile(r"^(?:(?:and|so|but|then|also|ok|okay),? )*", re.IGNORECASE)
_ELLIPSIS = re.compile(r"(?:what|how) about |and ", re.IGNORECASE)
_RELATION = re.compile(
    r"(?:differences? between|(?:meaning|effects?|examples|causes?|advantages|origin) of) "
)
_MOST_WORDS = 20


class Shape(Enum):
    FOLLOW_UP = auto()
    SELF_CORRECTION = auto()
    FRAGMENT = auto()


def shape_of_request(typed: str, cleaned: str, chat: Chat, *, boldly: bool) -> Shape | None:
    """`cleaned` is `typed` after stages 1 and 2."""
    words, opening = words_of(cleaned), first_words(LINK.sub("", cleaned))
    asks = is_question(opening) or cleaned.endswith("?")
    if (asks or boldly) and _CLEAR_RETRACTION.search(cleaned):
        return Shape.SELF_CORRECTION
    if chat.turns and len(words) <= _MOST_WORDS:
        is_open = asks or opening[:2] == ["tell", "me"]
        # "It" and "they" have more things to point at than "he" and "she", or none at all.
        is_about_a_person = is_open and not PERSONAL_PRONOUNS.isdisjoint(words)
        if is_about_a_person or (boldly and (is_open or _ELLIPSIS.match(cleaned))):
            return Shape.FOLLOW_UP
    if boldly and asks and RETRACTION.search(cleaned) and not _RELATION.match(cleaned.lower()):
        return Shape.SELF_CORRECTION
    # In mid-conversation, a fragment is mostly a reply.
    if chat.has_begun or len(words) > _MOST_WORDS or re.search(r"[.!?] |[.!]$", cleaned):
        return None
    return Shape.FRAGMENT if boldly or _is_a_question_in_all_but_form(typed, words) else None


def _is_a_question_in_all_but_form(typed: str, words: list[str]) -> bool:
    """Other fragments may be orders ("A poem about rain") or searches, which a question would distort."""
    opening = first_words(typed)
    is_search = typed[0].islower() and not typed.endswith("?")
    if is_search or "," in typed or len(opening) < 3 or is_full_question(opening) or is_instruction(opening):
        return False
    if opening[0] in QUESTION_WORDS:
        # "When I run it" and "What a day" ask nothing.
        return typed.endswith("?") or opening[0] == "why" or opening[1] == "to"
    has_no_verb = (VERBS | QUESTION_WORDS).isdisjoint(words)
    return has_no_verb and bool(
        typed.endswith("?") or opening[0].endswith("ing") or _RELATION.match(typed.lower())
    )
