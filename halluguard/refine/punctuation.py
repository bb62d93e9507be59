"""Stage 1: commas, the ends of sentences, and the capitals that open them."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from halluguard.refine.capitals import is_scrambled, recased
from halluguard.refine.draft import Request
from halluguard.refine.edits import PUNCTUATION_STAGE, SPELLING_STAGE, apply_edits, capitalised
from halluguard.refine.lexicon import english
from halluguard.refine.openers import VERBS, first_words, is_instruction, is_question
from halluguard.refine.sentences import Sentence, Word
from halluguard.results import Edit

_SURE_OF_A_MARK = 0.8
_SHORTEST_STATEMENT = 4
# Commands and lists of keywords have none of these.
_GLUE_WORDS = VERBS | frozenset(
    "a an the i me my you your it this that of to in on at for with about and or but not".split()
)
_ALSO_COMMANDS = frozenset("find make sort show use".split())
_VARIABLE = re.compile(r"[b-hj-z]\b|[ai] (?:is|and [a-z]|plus|minus|times|squared|equals)\b")
_CODE_MARKS = re.compile(r"[_=|<>\\/@#{}\[\]]|\w[(.]\w|\(\)|\s--?\w")
# A lone "i" is also an index and a number, so it takes one of these neighbours to make it the pronoun.
_BEFORE_PRONOUN = VERBS - {"is", "are", "does", "has"}
_AFTER_PRONOUN = frozenset(
    "am was have had do did don't didn't can can't want need think know get got like tried use keep".split()
)
# A mark after a URL, a path or bare code would become part of it.
_OPEN_ENDING = re.compile(r"(?:(?<!\S)[^\W_]+(?:['’-][^\W_]+)*|[\w.][\"”`])( *\??)$")
_UNFINISHED = frozenset("a an the of to in on at by for from with between and or than is are".split())


def tidy(request: Request, spellings: Mapping[Word, str]) -> list[Edit]:
    """Return the request's edits in order: the given spellings, with capitals and marks."""
    text, edits = request.prompt, []
    for sentence in request.sentences:
        chosen = {word: spellings.get(word, word.text) for word in sentence.words}
        if not (request.hasty and _is_prose(text, sentence, chosen)):
            unscrambled = {
                word: recased(request, word, to) for word, to in chosen.items() if is_scrambled(to)
            }
            edits += _tidy_sentence(text, sentence, chosen | unscrambled, {})
            continue
        chosen = {word: recased(request, word, spelling) for word, spelling in chosen.items()}
        marks = _missing_marks(request, sentence)
        for part in _split(sentence, [word for word, mark in marks.items() if mark != ","]):
            edits += _tidy_sentence(text, part, {word: chosen[word] for word in part.words}, marks)
    return edits


def lacks_question_mark(text: str, sentence: Sentence) -> bool:
    return is_question(first_words(text[sentence.start : sentence.end])) and bool(
        _question_mark(text, sentence)
    )


def _tidy_sentence(
    text: str, sentence: Sentence, chosen: dict[Word, str], marks: Mapping[Word, str]
) -> list[Edit]:
    for word in sentence.words:
        if _is_pronoun_i(text, word, chosen[word]):
            chosen[word] = capitalised(chosen[word])
    if sentence.words and (first := sentence.words[0]).start == sentence.start:
        is_word = chosen[first].split()[0].replace("’", "'") in english()
        if is_word and _is_prose(text, sentence, chosen):
            chosen[first] = capitalised(chosen[first])
    opening = first_words(apply_edits(text, _word_edits(chosen), sentence.start, sentence.end))
    closing = _question_mark(text, sentence) if is_question(opening) else []
    inserted = [
        Edit(word.end, word.end, "", marks[word], PUNCTUATION_STAGE)
        for word in sentence.words
        if word in marks and not (closing and word.end == sentence.end)
    ]
    return sorted([*_word_edits(chosen), *inserted, *closing], key=lambda edit: (edit.start, edit.end))


def _missing_marks(request: Request, sentence: Sentence) -> dict[Word, str]:
    """Only between two plain words, so that no mark lands in or beside code."""
    marks = {}
    for word, following in pairwise(sentence.words):
        is_one_name = word.text.istitle() and following.text.istitle()
        if (
            (tag := request.tag(word))
            and request.prompt[word.end : following.start] == " "
            and not is_one_name
        ):
            _, comma, full_stop, question = tag.marks
            if full_stop + question > _SURE_OF_A_MARK:
                marks[word] = "." if full_stop > question else "?"
            elif comma > _SURE_OF_A_MARK:
                marks[word] = ","
    return marks


def _split(sentence: Sentence, last_words: Sequence[Word]) -> list[Sentence]:
    starts = [sentence.start, *(word.end + 1 for word in last_words)]
    ends = [*(word.end for word in last_words), sentence.end]
    return [
        Sentence(start, end, [word for word in sentence.words if start <= word.start < end])
        for start, end in zip(starts, ends, strict=True)
    ]


def _is_prose(text: str, sentence: Sentence, chosen: Mapping[Word, str]) -> bool:
    repaired = apply_edits(text, _word_edits(chosen), sentence.start, sentence.end)
    return _takes_capital(repaired, first_words(repaired))


def _takes_capital(sentence: str, opening: Sequence[str]) -> bool:
    """A capital would break a shell command or rename a variable, so it takes signs of prose."""
    if is_question(opening):
        return True
    if _VARIABLE.match(sentence):
        return False
    has_glue = not _GLUE_WORDS.isdisjoint(opening[1:])
    if is_instruction(opening):
        return opening[0] not in _ALSO_COMMANDS or (has_glue and not _CODE_MARKS.search(sentence))
    return len(opening) >= _SHORTEST_STATEMENT and has_glue and not _CODE_MARKS.search(sentence)


def _word_edits(chosen: Mapping[Word, str]) -> list[Edit]:
    return [
        Edit(*word, after, PUNCTUATION_STAGE if after.lower() == word.text.lower() else SPELLING_STAGE)
        for word, after in chosen.items()
        if after != word.text
    ]


def _is_pronoun_i(text: str, word: Word, spelling: str) -> bool:
    if spelling != "i":
        return spelling.startswith(("i'", "i’"))
    before = text[max(0, word.start - 12) : word.start].lower().split()[-1:]
    after = text[word.end : word.end + 12].replace("’", "'").split()[:1]
    return bool(_BEFORE_PRONOUN.intersection(before) or _AFTER_PRONOUN.intersection(after))


def _question_mark(text: str, sentence: Sentence) -> list[Edit]:
    ending = _OPEN_ENDING.search(text, sentence.start, sentence.end)
    last_word = text[sentence.start : sentence.end].rpartition(" ")[2]
    next_line = re.match(r"\r?\n(\S)", text[sentence.end : sentence.end + 3])
    runs_on = next_line and (next_line[1].islower() or last_word in _UNFINISHED)
    if (
        not ending
        or ending[1] == "?"
        or runs_on
        or re.search(r"[.?!]\s", text[sentence.start : sentence.end])
    ):
        return []
    return [Edit(*ending.span(1), ending[1], "?", PUNCTUATION_STAGE)]
