"""Let the small model choose between a typed word and its repairs, in context."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from halluguard.lm.names import Precision
from halluguard.refine.edits import apply_edits, capitalised
from halluguard.refine.protection import Span
from halluguard.refine.suspects import Suspect
from halluguard.results import Edit

if TYPE_CHECKING:
    from halluguard.lm.model import LocalModel
    from halluguard.lm.packing import Tree

# Told that the text is correct, the model is harder on misspellings.
_PREFIX = "Questions and requests from our readers, proofread and correctly spelled.\n"
_WORDS_BEFORE = 14
_WORDS_AFTER = 3
_CONTEXT_CHARACTERS = 90
# A typo that the chat model can still read is better than a coin toss between two meanings.
CLEAR_LEAD = 1.0


class Gap(NamedTuple):
    """A suspect between the words around it."""

    before: str
    suspect: Suspect
    after: str

    @classmethod
    def around(cls, suspect: Suspect, text: str, request: Span, draft: Sequence[Edit]) -> "Gap":
        """Read the neighbours as `draft` has them, so that one typo does not excuse the next."""
        word = suspect.word
        before = apply_edits(text, draft, request[0], word.start).split(" ")[-_WORDS_BEFORE - 1 :]
        after = (apply_edits(text, draft, word.end, request[1]) + "\n").split(" ")[: _WORDS_AFTER + 1]
        return cls(" ".join(before)[-_CONTEXT_CHARACTERS:], suspect, " ".join(after)[:_CONTEXT_CHARACTERS])


class Ranker:
    """Loads the model when it is first needed."""

    def __init__(self, model: str, device: str | None, precision: Precision | None) -> None:
        self._name, self._device, self._precision = model, device, precision

    def is_name(self, word: str) -> bool:
        """A vocabulary spends fewer tokens on the form that its training text used more."""
        encode = self._model.tokenizer.encode
        return len(encode(f" {capitalised(word)}")) < len(encode(f" {word}"))

    def choose(self, gaps: Sequence[Gap]) -> list[str]:
        """Return the spelling that wins each gap, which is the typed one unless another clearly beats it."""
        if not gaps:
            return []
        model = self._model
        prefix = [*model.tokenizer.start, *model.tokenizer.encode(_PREFIX)]
        log_probs = model.log_probs(prefix, [self._tree(gap) for gap in gaps])
        return [
            _winner(gap.suspect, [float(branch.sum()) for branch in branches])
            for gap, branches in zip(gaps, log_probs, strict=True)
        ]

    def _tree(self, gap: Gap) -> "Tree":
        from halluguard.lm.packing import Tree

        suspect, encode = gap.suspect, self._model.tokenizer.encode
        # The model cannot prefer a term that it has never seen.
        terms = [option.text for option in suspect.options if option.from_glossary]
        lead = (f"Our terms: {', '.join(terms)}.\n" if terms else "") + f"Q: {gap.before}"
        trunk = lead.rstrip(" ")
        space = " " if trunk != lead else ""
        spellings = [suspect.word.text, *(option.text for option in suspect.options)]
        if suspect.opens_sentence:
            spellings = [capitalised(spelling) for spelling in spellings]
        return Tree(encode(trunk), [encode(space + spelling + gap.after) for spelling in spellings])

    @cached_property
    def _model(self) -> "LocalModel":
        from halluguard.lm.model import shared_model

        return shared_model(self._name, device=self._device, precision=self._precision)


def _winner(suspect: Suspect, log_probs: Sequence[float]) -> str:
    typed, (baseline, *others) = suspect.word.text, log_probs
    gains = {
        option.text: log_prob - option.cost - baseline
        for option, log_prob in zip(suspect.options, others, strict=True)
    }
    best = max(gains, key=gains.__getitem__)
    rivals = [gain for text, gain in gains.items() if not _share_a_stem(text, best) and gain > 0]
    is_repair = any(option.text == best and not option.keeps_word for option in suspect.options)
    return best if is_repair and gains[best] > max(rivals, default=-CLEAR_LEAD) + CLEAR_LEAD else typed


def _share_a_stem(one: str, other: str) -> bool:
    short, long = sorted((one.lower(), other.lower()), key=len)
    return long.startswith(short)
