"""Sentences that assert nothing to check: greetings, refusals, offers of help and questions."""

import re

_COURTESY = (
    r"sure(?: thing)?|certainly|of course|okay|ok|alright|well|hello(?: there)?|hi(?: there)?|hey(?: there)?"
    r"|greetings|good (?:morning|afternoon|evening|luck)|(?:that's an? |what an? )?"
    r"(?:great|good|excellent) question"
    r"|(?:many )?thanks?(?: you)?(?: (?:so|very) much)?"
    r"(?: for (?:asking|your \w+|reaching out|contacting us))?"
    r"|(?:i'm |i am )?(?:so |very |really )?sorry(?: (?:about|for) (?:that|the \w+|any \w+))?"
    r"|(?:my )?apologies|i apologi[sz]e(?: for (?:the|any) \w+)?|unfortunately|(?:i'm |i am )afraid(?: that)?"
    r"|you're welcome|no problem|enjoy|(?:good)?bye|(?:best|kind) regards|have a (?:\w+ )?(?:day|one|weekend)"
    r"|as an? (?:ai|artificial intelligence|(?:large )?language model)(?: language model| assistant| model)?"
    r"|(?:based on|according to) the (?:\w+ ){0,2}"
    r"(?:passages?|context|information|documents?)(?: provided| given)?"
    r"|however|therefore|but|so|(?:please )?note(?: that|(?=:|$))"
)
_OPENING_COURTESIES = re.compile(rf"^(?:(?:{_COURTESY})\b[\s,.!]*)+")

_NOT_AN_ASSERTION = re.compile(
    r"(?:i have )?no idea\b"
    r"|(?:i'm |i am )?(?:not (?:\w+ )?(?:sure|certain|aware|able|familiar)|unable to|unsure)\b"
    r"|i (?:really |still )?(?:don't|do not|didn't|did not) (?:know|have|understand|see|find)\b"
    r"|i (?:can't|cannot|can not|couldn't|could not|won't|will not|wasn't able to|was unable to) "
    r"(?:\w+ly )?(?:answer|help|assist|provide|find|say|tell|give|determine|verify"
    r"|confirm|access|share|do|comply)\b"
    r"|i have no (?:information|way|access|knowledge|record)\b|i need more (?:information|context|details?)\b"
    r"|(?:it is|it's) (?:not possible|impossible) (?:for me )?to (?:answer|say|tell|determine)\b"
    r"|there (?:is not|isn't) enough information\b"
    r"|(?:i )?hope (?:this|that|it) (?:\w+ )?(?:helps|is helpful|answers)\b|(?:please )?let me know\b"
    r"|(?:please )?(?:feel free|don't hesitate|do not hesitate) to (?:ask|reach|let)\b"
    r"|if you (?:have|need) (?:any )?(?:more|other|further|additional|questions|anything)[\w ]*, "
    r"(?:please |just )?(?:feel free|let me know|ask|don't hesitate)\b"
    r"|please (?:provide|clarify|specify|rephrase) (?:me with )?(?:more|additional|your|which|what)\b"
    r"|(?:i'd be |i would be |i'm |i am )?(?:happy|glad|here) to (?:help|assist)\b"
    r"|i can (?:help|assist)(?: you)?(?: with (?:that|this))?\W*$"
    r"|let me (?:check|look|see|think|help|explain|search|find)\b[^,]*$"
    r"|i(?:'ll| will) (?:check|look|search|find)\b"
)
_SOURCES = (
    r"(?:the|these|this|your) (?:\w+ ){0,2}(?:passages?|context|documents?|documentation|sources?|texts?"
    r"|excerpts?|information|results)(?: (?:you |that you )?(?:provided|given|gave me|shared|above))?"
)
_TOLD = r"(?:\w+ ){0,3}(?:information|details?|instructions|answer|mention)\b"
# How a model that was given sources says that it does not know. What it concludes from that is a claim.
_NOT_IN_THE_SOURCES = re.compile(
    r"(?!.*, (?:so|and|which|yet) (?!i\b|please\b))(?:"
    rf"{_SOURCES} (?:do|does|did)(?:n't| not) (?:\w+ly )?(?:mention|say|specify|state|discuss|address"
    rf"|(?:provide|contain|include|give|have|offer) {_TOLD})"
    rf"|{_SOURCES} (?:contains?|provides?|gives?|makes?|has|have) no {_TOLD}"
    rf"|there(?: is|'s| are) no {_TOLD}.* in {_SOURCES}"
    rf"|[^,]* (?:is|are)(?:n't| not) (?:\w+ly )?(?:mentioned|specified|stated|discussed) in {_SOURCES}\W*$)"
)
_BARE_CITATIONS = re.compile(
    r"(?:sources?|references?|citations?):(?:\W|and|passages?|documents?|sources?|\b\d\d?\b)*$"
)
# A refusal often goes on to guess, and the guess is a claim.
_TURN = re.compile(
    r"[;:—–]|\s-\s|\b(?:but|however|although|though|because|since|except|probably|maybe)\b"
    r"|(?:,|,? and) (?=(?:he|she|it|they|the|i think|i believe)\b)"
)
_QUESTION = re.compile(r"[?？؟][*_)\s]*$")
_QUESTION_TAG = re.compile(r", (?:right|correct|\w+n['’]t (?:it|he|she|they))\?$")
_PRESENTS = re.compile(r"(?:here(?:'s| is| are)|below (?:is|are))\b")


def _gist(text: str) -> str:
    return _OPENING_COURTESIES.sub("", text.lower().replace("’", "'").strip(" ,"))


def is_chatter(sentence: str) -> bool:
    return _says_only(sentence, _NOT_AN_ASSERTION)


def holds_no_claim(sentence: str) -> bool:
    """Chatter, or a remark on the sources: that is part of an answer, but no evidence can bear it out."""
    return bool(_BARE_CITATIONS.match(_gist(sentence))) or _says_only(
        sentence, _NOT_AN_ASSERTION, _NOT_IN_THE_SOURCES
    )


def _says_only(sentence: str, *phrases: re.Pattern[str]) -> bool:
    if _QUESTION.search(sentence) and not _QUESTION_TAG.search(sentence):
        return True
    parts = (_gist(part) for part in _TURN.split(_gist(sentence)))
    return all(
        not any(map(str.isalnum, part)) or any(phrase.match(part) for phrase in phrases) for part in parts
    )


def only_introduces(sentence: str) -> bool:
    """True of a lead-in such as "Here are the steps:", whose content is what follows it."""
    if not sentence.endswith(":"):
        return False
    return bool(_PRESENTS.match(_gist(sentence))) or (
        len(sentence.split()) < 12 and not re.search(r"\d", sentence)
    )
