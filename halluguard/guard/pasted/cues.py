"""The English words that say what a piece of a prompt is for."""

import re
from enum import Enum, auto
from functools import lru_cache

_SOURCE = (
    r"(?:context|passage|source|document|doc|article|excerpt|extract|snippet|chunk|reference|evidence|text"
    r"|transcript|note|fact|information|info|data|record|report|review|result|knowledge(?: base)?|content"
    r"|paragraph|e-?mail|news|table|json|policy|policies|faq|documentation|manual|abstract|story|page"
    r"|observation|material)s?"
)
_QUESTION = r"(?:question|query|q)"
_OTHER = (
    r"(?:answer|response|output|summary|instruction|rule|guideline|example|task|format|constraint|history"
    r"|persona|role|style|tone|draft|claim|^thought)s?"
)
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w+")
SENTENCE_GAP = re.compile(r"(?<=[.!?])[\"”')]?\s+|(?<=[。？！])|\n\s*")
PARAGRAPH_GAP = re.compile(r"\n\s*\n")
_TABLE = re.compile(r"^(?=.*\|)(?=.*--)[ \t|:-]+\r?\n.*\|", re.M)

# A number or a citation may follow the name: "Source 2", "Document [1] (orla.pdf)".
_SHORT_LABEL = r"(?:[\w'-]+ ){{0,2}}{}(?: ?#?\w?\d*| ?\[\d+\])?(?: ?\([^()]*\))?"
_POINTS_AT_SOURCE = re.compile(
    rf"\b(?:following|these|this|here (?:is|are)|here's|below (?:is|are)|provided|given|attached|retrieved)"
    rf"(?: [\w-]+){{0,4}} {_SOURCE}\b(?! above)|\b{_SOURCE}(?: \w+){{0,2}} below\b"
    rf"|\b(?:from|using|use|on|to) (?:only )?(?:the|this|these|the following)(?: {_SOURCE})?$"
    r"|^(?:please )?summari[sz]e\b",
    re.I,
)
_ENDS_IN_QUESTION = re.compile(rf"\b{_QUESTION}s?(?: below)?$", re.I)
ASKS = re.compile(
    r"[?？][\"”')]?$|^(?:who|what|when|where|why|how|which|is|are|does|do|did|can|could)\b.*[^.!:]$", re.I
)
_INSTRUCTS = re.compile(
    r"^\W*(?:(?:please|now|then|briefly|only|always|never|do not|don't|just),? )*"
    r"(?:answer|respond|reply|summari[sz]e|explain|describe|tell|write|list|cite|translate|say|give me"
    r"|(?:improve|rewrite|expand|shorten) (?:it|this)|tl;?dr|keep (?:your )?(?:replies|answers|responses)"
    r"|act as|be (?:brief|concise|polite|helpful|friendly)|you(?: are|'re| will| must| should)"
    r"|your (?:task|job|role))\b"
    r"|\b(?:answer(?:ing)? (?:the|this|my|any|in)|your (?:answer|response|reply)|the answer"
    r"|you don't know)\b|\bto answer\b|, (?:please |just )?(?:reply|respond|say|answer)\b",
    re.I,
)
_INTRODUCES = re.compile(r"^(?:use|here|based on|given|read|consider)\b|\bbelow\b", re.I)
POINTS_AHEAD = re.compile(r"\b(?:following|below|here)\b", re.I)
_PERSONAL = re.compile(r"\b(?:I|[Mm]y|me)\b")
HEARSAY = re.compile(r"\bI(?: have|'ve)? (?:heard|read|think|thought|believe|assume|was told)\b")
_ADDRESSES = re.compile(r"\byour?\b", re.I)
DIRECTS = re.compile(
    r"\b(?:assistant|users?|responses?|reply|replies|answers?)\b"
    r"|^\W*(?:always|never|do not|don't|use|keep|avoid|be|if|when|make|ask"
    r"|provide|offer|refuse|ensure|stay|follow|include|format|speak|think|prefer|remember|try|help)\b",
    re.I,
)
# Text that is handed over to be judged is not thereby true, unless it is what to judge by.
DOUBTS = re.compile(
    r"(?:^|\b(?:if|whether|but|and) )\W*(?:is |are |was )?"
    r"(?:this|that|it|these|the following|the above|all|my)\b"
    r"[\w ]{0,30}\b(?:true|correct|accurate|right)\W*(?:$|or\b)"
    r"|\bfact[- ]?check (?:th|it|my)|^(?:please )?verify (?:th|it|my)|\b(?:this|these|following) claims?\W*$"
    r"|\b(?:find|spot|identify|check|correct)\b[\w ]{0,20}\b(?:factual|inaccuracies"
    r"|(?:errors|mistakes) in [\w ]{0,20}(?:article|text|essay|paragraph|answer))\b"
    r"|^true or false|^which (?:one |of these |of the following )?(?:is|are) (?:right|true|correct)",
    re.I,
)
VOUCHES = re.compile(
    r"\b(?:context|source|evidence|reference|passage|document)s?(?: ?\d+)?\W{0,2}(?:[:>]|$)"
    r"|\b(?:according to|based (?:only )?on)\b",
    re.I | re.M,
)
_ABOUT_EARLIER_TURNS = re.compile(
    r"\b(?:summary|history) of (?:the |our |this )?(?:\w+ )?(?:conversation|chat)\b"
    r"|\b(?:conversation|chat) (?:history|summary|so far)\b|^(?:current|previous) conversation$",
    re.I,
)
_ABOUT_THE_OUTPUT = re.compile(
    r"\b(?:format|schema|template|structure|this form|like this)\b"
    r"|^(?:\w+ )?(?:reply|respond|output|return|answer)\b[\w ]{0,20}\bjson\b",
    re.I,
)
_ASKS_FOR_FIELDS = re.compile(
    r"^(?:\w+ )?(?:provide|include|return|extract|collect|output|ask for) the following\b(?!.* from )", re.I
)


class Kind(Enum):
    UNMARKED = auto()
    SOURCE = auto()
    MATERIAL = auto()
    """Marked as a source might be, and as well a question, a persona or the user's own story."""
    QUESTION = auto()
    OTHER = auto()


_LABELS = [
    (Kind.QUESTION, re.compile(_SHORT_LABEL.format(_QUESTION), re.I)),
    # "Note:" opens a remark, and "Fact:" or "Good news:" a premise, unlike their plurals.
    (
        Kind.SOURCE,
        re.compile(r"(?!.*\b(?:note|fact|(?:good|bad|breaking) news)$)" + _SHORT_LABEL.format(_SOURCE), re.I),
    ),
    (Kind.OTHER, re.compile(_SHORT_LABEL.format(_OTHER), re.I)),
]


@lru_cache(maxsize=256)  # An application's templates repeat their labels in every call.
def label_kind(name: str) -> Kind | None:
    """Read a name of a few words, such as "Retrieved context"."""
    kind = next((kind for kind, pattern in _LABELS if pattern.fullmatch(name)), None)
    if kind is None or (" " in name and (_INSTRUCTS.search(name) or DOUBTS.search(name))):
        return None
    return Kind.OTHER if _describes_output(name) else kind


def lead_in_kind(lead_in: str) -> Kind | None:
    """Read a sentence that ends in a colon, such as "Answer from these notes"."""
    if is_about_earlier_turns(lead_in):
        return Kind.OTHER
    pointer = _POINTS_AT_SOURCE.search(lead_in)
    if _ENDS_IN_QUESTION.search(lead_in) and not (pointer and re.search("following|below|these", pointer[0])):
        return Kind.QUESTION
    return Kind.SOURCE if pointer and may_lead_to_evidence(lead_in) else None


def is_about_earlier_turns(lead_in: str) -> bool:
    """Earlier turns hold the model's own answers, however they come back into a prompt."""
    return bool(_ABOUT_EARLIER_TURNS.search(lead_in)) and not _POINTS_AT_SOURCE.search(lead_in)


def _describes_output(lead_in: str) -> bool:
    """True where what follows shows the shape of the answer. "JSON" names a shape as often as a source."""
    if _ASKS_FOR_FIELDS.search(lead_in):
        return True
    return bool(_ABOUT_THE_OUTPUT.search(lead_in)) and not _POINTS_AT_SOURCE.search(
        re.sub(r"(?i)\bjson\b(?=\W*$| (?:format|schema|template|structure))", "", lead_in)
    )


def announces(sentence: str) -> bool:
    introduces = _INSTRUCTS.search(sentence) or _INTRODUCES.search(sentence)
    return bool(introduces and _POINTS_AT_SOURCE.search(sentence)) and may_lead_to_evidence(sentence)


def may_lead_to_evidence(lead_in: str) -> bool:
    return not (DOUBTS.search(lead_in) or _describes_output(lead_in))


def is_request(sentence: str) -> bool:
    return any(cue.search(sentence) for cue in (ASKS, _INSTRUCTS, DOUBTS)) or announces(sentence)


def is_personal(text: str, from_user: bool) -> bool:
    """A user's account of things, or a system prompt's rule of conduct."""
    return bool(_PERSONAL.search(text) if from_user else _ADDRESSES.search(text) or DIRECTS.search(text))


def is_table(paragraph: str) -> bool:
    """A markdown table with a row under its header."""
    return bool(_TABLE.search(paragraph))


def is_query(paragraph: str) -> bool:
    """A few words without any punctuation, as typed into a search box."""
    return bool(re.fullmatch(r"[\w' -]{1,100}", paragraph.strip()))


def sentences_of(text: str) -> list[str]:
    return [sentence for piece in SENTENCE_GAP.split(text) if (sentence := piece.strip())]


def word_count(text: str) -> int:
    return len(_WORD.findall(text))
