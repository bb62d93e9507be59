"""Stage 1: the capitals and question marks that need no model."""

import re
from collections.abc import Mapping

from halluguard.refine.edits import PUNCTUATION_STAGE, SPELLING_STAGE, apply_edits, capitalised
from halluguard.refine.lexicon import english
from halluguard.refine.openers import VERBS, first_words, is_instruction, is_question
from halluguard.refine.sentences import Sentence, Word
from halluguard.results import Edit

_SHORTEST_STATEMENT = 4
# A capital would break a line of code or a shell command that has no fence round it.
_CODE_MARKS = re.compile(r"[_=|<>\\/@#{}\[\]]|\w[(.]\w|\(\)|\s--?\w")
# A lone "i" is also an index and a number, so it takes one of these neighbours to make it the pronoun.
_BEFORE_PRONOUN = VERBS - {"is", "are", "does", "has"}
_AFTER_PRONOUN = frozenset(
    "am was have had do did don't didn't can can't want need think know get got like tried use keep".split()
)
# A mark after a URL, a path or bare code would become part of it.
_OPEN_ENDING = re.compile(r"(?:(?<!\S)[^\W_]+(?:['’-][^\W_]+)*|[\w.][\"”`])( *\??)$")


def tidy(text: str, sentence: Sentence, spellings: Mapping[Word, str]) -> list[Edit]:
    """Return the sentence's edits in order: the given spellings, with capitals and a closing mark."""
    chosen = {word: spellings.get(word, word.text) for word in sentence.words}
    for word in sentence.words:
        if _is_pronoun_i(text, word, chosen[word]):
            chosen[word] = capitalised(chosen[word])
    repaired = apply_edits(text, _word_edits(chosen), sentence.start, sentence.end)
    opening = first_words(repaired)
    if sentence.words and (first := sentence.words[0]).start == sentence.start:
        is_statement = len(opening) >= _SHORTEST_STATEMENT and not _CODE_MARKS.search(repaired)
        is_prose = is_question(opening) or is_instruction(opening) or is_statement
        if is_prose and chosen[first].split()[0].replace("’", "'") in english():
            chosen[first] = capitalised(chosen[first])
    return _word_edits(chosen) + (_question_mark(text, sentence) if is_question(opening) else [])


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
    runs_on = re.match(r"\r?\n[a-z]", text[sentence.end : sentence.end + 3])
    if (
        not ending
        or ending[1] == "?"
        or runs_on
        or re.search(r"[.?!]\s", text[sentence.start : sentence.end])
    ):
        return []
    return [Edit(*ending.span(1), ending[1], "?", PUNCTUATION_STAGE)]
