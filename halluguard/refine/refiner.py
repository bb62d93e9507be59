"""The refiner's pipeline: find the request, clean it, rewrite it if need be, describe its terms."""

import copy
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, repeat
from pathlib import Path
from typing import Any, get_args

from halluguard.chat.protocol import Message
from halluguard.errors import InputError
from halluguard.lm.names import Precision
from halluguard.refine.cleaning import Cleaner
from halluguard.refine.descriptions import Describer, Vetter, ambiguous_terms
from halluguard.refine.draft import Chat, Draft
from halluguard.refine.edits import apply_edits
from halluguard.refine.glossary import Glossary, GlossarySource
from halluguard.refine.models import Models
from halluguard.refine.rewriting import Rewriter, Rewriting
from halluguard.results import Refinement

MAX_CHARACTERS = 5_000_000
_TEXTS_AT_ONCE = 32

Messages = Sequence[Message]


class Refiner:
    """Repairs the user's own words in a prompt, and touches nothing else.

    Cheap to make: the model loads when a prompt first needs it. One refiner can serve many threads.

    Args:
        glossary: Terms with their descriptions, or a file that holds them.
        cleaning: False turns off all three stages, and leaves only descriptions.
        rewriting: Stage 3. "safe" makes only rewrites that are seldom wrong, "bold" all that pass the
            checks, and "off" none.
        descriptions: False appends no background at all.
        generate: True adds the adapter's descriptions of acronyms to those of the glossary.
        ranking: False takes the first generated description that passes, not the one of lowest perplexity.
        detector: Vets generated descriptions. A guard hands in its own.
        approve: Is shown each refinement that changes a prompt. Unless it returns True, the prompt stays.
        adapters: A folder that `halluguard train` wrote.
        model: Where to find the adapters' base model, if not under the name that they record.
    """

    def __init__(
        self,
        *,
        glossary: GlossarySource | None = None,
        cleaning: bool = True,
        rewriting: Rewriting = "safe",
        descriptions: bool = True,
        generate: bool = False,
        ranking: bool = True,
        detector: Vetter | None = None,
        approve: Callable[[Refinement], bool] | None = None,
        adapters: str | Path | None = None,
        model: str | None = None,
        device: str | None = None,
        precision: Precision | None = None,
    ) -> None:
        if rewriting not in get_args(Rewriting):
            raise InputError(f"Unknown rewriting setting {rewriting!r}: use off, safe or bold.")
        if approve is not None and not callable(approve):
            raise InputError("approve must be a function that takes a refinement and returns True or False.")
        self._glossary, self._detector, self._approve = Glossary(glossary), detector, approve
        self._cleaning, self._descriptions, self._ranking = cleaning, descriptions, ranking
        self._generate = descriptions and generate
        self._models = Models(adapters, model, device, precision)
        self._cleaner = Cleaner(self._models, self._glossary)
        self._rewriter = Rewriter(self._models, rewriting)
        self._describer = Describer(self._models, detector, ranking=ranking)
        self._settings = {"model": model, "device": device, "precision": precision, "rewriting": rewriting}

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that decides the result, as plain JSON for cache keys."""
        return self._settings | {
            "cleaning": self._cleaning,
            "descriptions": self._descriptions,
            "generate": self._generate,
            "ranking": self._ranking,
            "glossary": self._glossary.digest,
            "adapters": self._models.digest,
            "detector": self._detector and getattr(self._detector, "settings", True),
            "approve": self._approve is not None,
        }

    def vetted_by(self, detector: Vetter) -> "Refiner":
        """Return a refiner whose generated descriptions must pass a detector, which may be this one."""
        if not self._generate or self._detector is not None:
            return self
        vetted = copy.copy(self)
        vetted._detector, vetted._describer = (
            detector,
            Describer(self._models, detector, ranking=self._ranking),
        )
        return vetted

    def refine(self, text: str, history: Messages | None = None) -> Refinement:
        """Repair `text`, which follows the OpenAI-style messages of `history`."""
        return self.refine_many([text], [history])[0]

    def refine_many(
        self, texts: Iterable[str], histories: Sequence[Messages | None] | None = None
    ) -> list[Refinement]:
        """Repair each text, in order, sharing model passes between them."""
        if isinstance(texts, str):
            raise InputError("refine_many takes a list of prompts: use refine for one.")
        if histories is not None and len(texts := list(texts)) != len(histories):
            raise InputError("Give refine_many one history for each prompt, or none at all.")
        drafts = map(self._read, texts, histories or repeat(None))
        results: list[Refinement] = []
        while batch := list(islice(drafts, _TEXTS_AT_ONCE)):
            if self._cleaning:
                self._cleaner.clean(batch, self._rewriter.needs_diagnosis)
                self._rewriter.rewrite(batch)
            results += map(self._finish, batch, self._describe(batch))
        return results

    def _read(self, text: str, history: Messages | None) -> Draft:
        require_prompt(text)
        return Draft.read(text, self._glossary, Chat.read(history or []))

    def _describe(self, drafts: Sequence[Draft]) -> list[tuple[str, ...]]:
        if not self._descriptions:
            return [()] * len(drafts)
        requests = [
            "\n".join(apply_edits(draft.text, draft.edits, *span) for span in draft.own_words)
            for draft in drafts
        ]
        uses = [
            [
                use
                for use in ambiguous_terms(request, draft.surroundings)
                if not self._glossary.spans(use.term)
            ]
            if self._generate and draft.requests
            else []
            for draft, request in zip(drafts, requests, strict=True)
        ]
        lines = self._describer.describe(use for own in uses for use in own)
        return [
            (*self._glossary.describe(request), *filter(None, map(lines.get, own)))
            for request, own in zip(requests, uses, strict=True)
        ]

    def _finish(self, draft: Draft, descriptions: tuple[str, ...]) -> Refinement:
        text, edits = draft.text, tuple(draft.edits)
        stage = max((edit.stage for edit in edits), default=0)
        refinement = Refinement(text, apply_edits(text, edits), stage, edits, descriptions)
        is_rejected = self._approve and refinement.prompt != text and not self._approve(refinement)
        return Refinement(text, text) if is_rejected else refinement


def require_prompt(text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"A prompt must be text, not {type(text).__name__}: pass a string.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"The prompt has {len(text):,} characters: shorten it to {MAX_CHARACTERS:,} or fewer."
        )
