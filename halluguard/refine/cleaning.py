"""Stages 1 and 2: screen by word lists, classify in one pass, rank the repairs of the words it points at."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from halluguard.refine.capitals import is_scrambled
from halluguard.refine.clues import aligned, chunks_of
from halluguard.refine.draft import Draft, Request
from halluguard.refine.glossary import Glossary
from halluguard.refine.lexicon import english
from halluguard.refine.models import Models, Order
from halluguard.refine.punctuation import lacks_question_mark, tidy
from halluguard.refine.ranking import Ranker
from halluguard.refine.sentences import Word
from halluguard.refine.suspects import (
    Kind,
    Suspect,
    is_doubtful,
    is_plain_from_the_lists,
    kind_of,
    suspect,
)
from halluguard.refine.tasks import Task
from halluguard.refine.wording import FUNCTION_WORDS

# The classifier's log-odds that a word is wrong, below which it is not looked at again.
FLOORS = {Kind.TYPO: -4.0, Kind.REAL_WORD: -1.5, Kind.NAME: -1.0}
# Above these odds, a word that no list could repair is worth asking the adapter about.
SURELY_WRONG = 3.0
_MOST_SUSPECTS = 24
_MOST_CHARACTERS = 1600
_LONGEST_FOR_THE_ADAPTER = 200


class Cleaner:
    def __init__(self, models: Models, glossary: Glossary) -> None:
        self._models, self._glossary, self._ranker = models, glossary, Ranker(models)

    def clean(self, drafts: Sequence[Draft], may_need_rewriting: Callable[[Draft], bool]) -> None:
        """Give each draft its edits. One that may need rewriting is classified in any case."""
        requests = [request for draft in drafts for request in _affordable(draft)]
        self._protect_mixed_case_names(requests)
        self._diagnose(requests, {draft.requests[0] for draft in drafts if may_need_rewriting(draft)})
        self._repair([found for draft in drafts for found in self._suspects(draft)[:_MOST_SUSPECTS]])
        self._repair(self._ask_adapter(requests))
        for draft in drafts:
            draft.edits = [edit for request in draft.requests for edit in tidy(request, request.spellings)]

    def _protect_mixed_case_names(self, requests: Sequence[Request]) -> None:
        """Names, symbols and units such as "ConTeXt", "SiC" and "kWh" are listed words in all but case."""
        mixed = [
            (request, word)
            for request in requests
            for word in request.words
            if is_scrambled(word.text) and word.key in english() and word.key not in FUNCTION_WORDS
        ]
        for (request, word), is_slip in zip(mixed, self._ranker.are_slips_of_case(mixed), strict=True):
            if not is_slip or request.surroundings.written(word.key) == word.text:
                request.protect(word)

    def _diagnose(self, requests: Sequence[Request], in_any_case: set[Request]) -> None:
        worth_it = []
        for request in requests:
            request.hasty = _is_hasty(request)
            doubtful = [
                sentence
                for sentence in request.sentences
                if request.hasty
                or request in in_any_case
                or any(is_doubtful(request, word, self._glossary) for word in sentence.words)
            ]
            if doubtful:
                request.diagnosed = doubtful[0].start, doubtful[-1].end
                worth_it.append(request)
        diagnoses = self._models.diagnose([request.prompt[slice(*request.diagnosed)] for request in worth_it])
        for request, diagnosis in zip(worth_it, diagnoses, strict=True):
            request.diagnosis = diagnosis
            request.names = {word for word in request.words if self._ranker.is_name(word.key)}
            # Several wrong words show haste as well as a missing capital does.
            request.hasty |= sum(tag.wrong > SURELY_WRONG for tag in diagnosis.tags[:-1]) > 1

    def _suspects(self, draft: Draft) -> list[Suspect]:
        found = (
            suspect(request, word, self._glossary)
            for request in draft.requests
            for word in request.words
            if (kind := kind_of(request, word)) and (tag := request.tag(word))
            if tag.wrong > FLOORS[kind]
            or is_plain_from_the_lists(request, word)
            or self._is_near_a_private_term(request, word)
        )
        return [one for one in found if one]

    def _is_near_a_private_term(self, request: Request, word: Word) -> bool:
        """The classifier knows nothing of the user's own terms."""
        if word.key in english():
            return False
        return bool(self._glossary.near(word.key, 1) or request.surroundings.near(word.key, 1))

    def _repair(self, suspects: Sequence[Suspect]) -> None:
        guesses: dict[Request, dict[Word, str]] = {}
        for found in suspects:
            guesses.setdefault(found.request, dict(found.request.spellings))[found.word] = found.guess
        drafts = {request: tidy(request, spellings) for request, spellings in guesses.items()}
        for found, spelling in zip(suspects, self._ranker.choose(suspects, drafts), strict=True):
            if spelling != found.word.text:
                found.request.spellings[found.word] = spelling

    def _ask_adapter(self, requests: Sequence[Request]) -> list[Suspect]:
        """The adapter knows words that no list holds. Its version of a word is one more option, no more."""
        asked = [
            request
            for request in requests
            if _unrepaired(request)
            and request.diagnosed[1] - request.diagnosed[0] <= _LONGEST_FOR_THE_ADAPTER
        ]
        texts = [request.prompt[slice(*request.diagnosed)] for request in asked]
        found = []
        for request, text, proposal in zip(
            asked, texts, self._models.propose(Task.REPAIR, [Order(text) for text in texts]), strict=True
        ):
            typed = chunks_of(text)
            versions = {
                typed[at].word_end: meant for at, meant in aligned(typed, chunks_of(proposal.text)).items()
            }
            for word in _unrepaired(request):
                meant = versions.get(word.end - request.diagnosed[0])
                if meant and meant.key != word.key:
                    found.append(suspect(request, word, self._glossary, meant.word))
        return [one for one in found if one]


def _affordable(draft: Draft) -> list[Request]:
    """Requests can hold long quotations, so a prompt with many has only its first ones read by the model."""
    totals = accumulate(request.span[1] - request.span[0] for request in draft.requests)
    return [
        request for request, total in zip(draft.requests, totals, strict=True) if total <= _MOST_CHARACTERS
    ]


def _is_hasty(request: Request) -> bool:
    text = request.prompt
    return (
        text[request.sentences[0].start].islower()
        or lacks_question_mark(text, request.sentences[-1])
        or any(is_scrambled(word.text) and word.key in english() for word in request.words)
    )


def _unrepaired(request: Request) -> list[Word]:
    return [
        word
        for word in request.words
        if (tag := request.tag(word)) and tag.wrong > SURELY_WRONG
        if word not in request.spellings and word.key not in english() and kind_of(request, word)
    ]
