"""Let the small model choose between a typed word and its repairs, in context."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from halluguard.refine.draft import Request
from halluguard.refine.edits import apply_edits, capitalised
from halluguard.refine.models import Models
from halluguard.refine.sentences import Word
from halluguard.refine.suspects import Kind, Option, Suspect, is_plain_from_the_lists
from halluguard.refine.tasks import PROOFREAD
from halluguard.results import Edit

if TYPE_CHECKING:
    from halluguard.lm.packing import Tree

_WORDS_BEFORE = 14
# What shows which term was meant can stand anywhere in the sentence.
_WORDS_AFTER = {Kind.TYPO: 3, Kind.REAL_WORD: 4, Kind.NAME: 12, Kind.CASE: 3}
_CONTEXT_CHARACTERS = 90
# A typo that the chat model can still read is better than a coin toss between two meanings.
CLEAR_LEAD = 1.0
# The classifier's log-odds that a word is wrong count beside the model's preference, less a margin and
# between limits: it is as sure of some rare names as of typos, so it may veto more than it may urge.
ODDS = {Kind.TYPO: (3.0, -7.0, 1.5), Kind.REAL_WORD: (1.0, -2.0, 1.5), Kind.NAME: (1.0, -5.0, 2.0)}
_LEAST_AGAINST_THE_LISTS = {Kind.TYPO: -2.5, Kind.REAL_WORD: 0.0, Kind.NAME: 0.0}
# A famous term is likelier than a rare one anywhere, so careful text must itself speak for the change.
EVIDENCE = 2.5
# The model dislikes a name in mixed case that it has never seen, but less than it dislikes a slip of case.
CASE_COST = 13.0


class Ranker:
    def __init__(self, models: Models) -> None:
        self._models = models

    def is_name(self, word: str) -> bool:
        """A vocabulary spends fewer tokens on the form that its training text used more."""
        encode = self._models.base.tokenizer.encode
        return len(encode(f" {capitalised(word)}")) < len(encode(f" {word}"))

    def choose(self, suspects: Sequence[Suspect], drafts: Mapping[Request, Sequence[Edit]]) -> list[str]:
        """Return the spelling that wins for each suspect: the typed one, unless another clearly beats it.

        Neighbours are read as `drafts` has them, so that one typo does not excuse the next.
        """
        suspects = [suspect._replace(options=self._as_written(suspect)) for suspect in suspects]
        gains = self._gains(suspects, [_around(suspect, drafts[suspect.request]) for suspect in suspects])
        winners = [_winner(suspect, own) for suspect, own in zip(suspects, gains, strict=True)]
        unproven = {
            at: suspect._replace(options=[winner])
            for at, (suspect, winner) in enumerate(zip(suspects, winners, strict=True))
            if winner and _needs_evidence(suspect, winner)
        }
        anywhere = self._gains(list(unproven.values()), [("What is ", "")] * len(unproven))
        for at, alone in zip(unproven, anywhere, strict=True):
            if any(gains[at][option] - gain < EVIDENCE for option, gain in alone.items()):
                winners[at] = None
        return [(winner or suspect.word).text for suspect, winner in zip(suspects, winners, strict=True)]

    def are_slips_of_case(self, words: Sequence[tuple[Request, Word]]) -> list[bool]:
        """Tell "caPital" from "cAMP": the model must far prefer the same letters in a plain case."""
        suspects = [Suspect(request, word, Kind.CASE, _plain_cases(word)) for request, word in words]
        gains = self._gains(suspects, [_around(suspect, []) for suspect in suspects])
        return [any(gain > option.cost for option, gain in own.items()) for own in gains]

    def _gains(
        self, suspects: Sequence[Suspect], gaps: Sequence[tuple[str, str]]
    ) -> list[dict[Option, float]]:
        """Return by how many nats the model prefers each option to the typed word."""
        if not suspects:
            return []
        model = self._models.base
        prefix = [*model.tokenizer.start, *model.tokenizer.encode(PROOFREAD)]
        trees = [self._tree(suspect, *gap) for suspect, gap in zip(suspects, gaps, strict=True)]
        return [
            {
                option: float(branch.sum() - typed.sum())
                for option, branch in zip(suspect.options, others, strict=True)
            }
            for suspect, (typed, *others) in zip(suspects, model.log_probs(prefix, trees), strict=True)
        ]

    def _tree(self, suspect: Suspect, before: str, after: str) -> "Tree":
        from halluguard.lm.packing import Tree

        encode = self._models.base.tokenizer.encode
        # The model cannot prefer a term that it has never seen.
        terms = [option.text for option in suspect.options if option.is_private]
        lead = (f"Our terms: {', '.join(terms)}.\n" if terms else "") + f"Q: {before}"
        trunk = lead.rstrip(" ")
        space = " " if trunk != lead else ""
        typed = (
            self._written(suspect, suspect.word.key) if suspect.kind == Kind.REAL_WORD else suspect.word.text
        )
        spellings = [typed, *(option.text for option in suspect.options)]
        if suspect.request.opens_sentence(suspect.word) and suspect.kind != Kind.CASE:
            spellings = [capitalised(spelling) for spelling in spellings]
        return Tree(encode(trunk), [encode(space + spelling + after) for spelling in spellings])

    def _as_written(self, suspect: Suspect) -> list[Option]:
        return [
            option if option.is_private else option._replace(text=self._written(suspect, option.text))
            for option in suspect.options
        ]

    def _written(self, suspect: Suspect, meant: str) -> str:
        typed = suspect.word.text
        if meant.islower() and (typed[0].isupper() or self.is_name(meant)):
            meant = meant.upper() if typed.isupper() else capitalised(meant)
        return meant.replace("'", "’") if "’" in typed else meant


def _plain_cases(word: Word) -> list[Option]:
    return [Option(word.key, CASE_COST), Option(capitalised(word.key), CASE_COST)]


def _around(suspect: Suspect, draft: Sequence[Edit]) -> tuple[str, str]:
    word, text, (start, end) = suspect.word, suspect.request.prompt, suspect.request.span
    before = apply_edits(text, draft, start, word.start).split(" ")[-_WORDS_BEFORE - 1 :]
    after = (apply_edits(text, draft, word.end, end) + "\n").split(" ")[: _WORDS_AFTER[suspect.kind] + 1]
    return " ".join(before)[-_CONTEXT_CHARACTERS:], " ".join(after)[:_CONTEXT_CHARACTERS]


def _winner(suspect: Suspect, gains: Mapping[Option, float]) -> Option | None:
    tag = suspect.request.tag(suspect.word)
    margin, least, most = ODDS[suspect.kind]
    if is_plain_from_the_lists(suspect.request, suspect.word):
        least = _LEAST_AGAINST_THE_LISTS[suspect.kind]
    odds = max(least, min(most, tag.wrong - margin)) if tag else 0.0
    scores = {
        option: gain - option.cost + (0 if option.keeps_word or option.is_private else odds)
        for option, gain in gains.items()
    }
    best = max(scores, key=scores.__getitem__)
    rivals = [
        score for option, score in scores.items() if not _share_a_stem(option.text, best.text) and score > 0
    ]
    is_clear = scores[best] > max(rivals, default=-CLEAR_LEAD) + CLEAR_LEAD
    return best if is_clear and not best.keeps_word else None


def _needs_evidence(suspect: Suspect, winner: Option) -> bool:
    request = suspect.request
    if suspect.kind != Kind.NAME or request.opens_sentence(suspect.word) or winner.is_private:
        return False
    return not request.surroundings.written(winner.text.lower()) and (
        suspect.word.text.isupper() or not request.hasty
    )


def _share_a_stem(one: str, other: str) -> bool:
    short, long = sorted((one.lower(), other.lower()), key=len)
    return long.startswith(short)
