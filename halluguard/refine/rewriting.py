"""Stage 3: the adapter proposes a clear question, and checks decide whether it stands."""

import re
from collections.abc import Sequence
from typing import Literal

from halluguard.refine.draft import Draft
from halluguard.refine.edits import REWRITING_STAGE, SPELLING_STAGE, apply_edits, edits_between
from halluguard.refine.faithfulness import is_faithful, safe_part
from halluguard.refine.lexicon import english
from halluguard.refine.models import Models, Order
from halluguard.refine.protection import HIDDEN, hide
from halluguard.refine.shapes import Shape, shape_of_request
from halluguard.refine.tasks import Task, digest_chat

Rewriting = Literal["off", "safe", "bold"]

_LONGEST_LINE = 200
_LIKELY = 0.3


class Rewriter:
    def __init__(self, models: Models, setting: Rewriting) -> None:
        self._models, self._setting = models, setting

    def needs_diagnosis(self, draft: Draft) -> bool:
        """The classifier does not see the conversation, so it has no say on follow-ups."""
        return self._shape(draft) not in (None, Shape.FOLLOW_UP)

    def rewrite(self, drafts: Sequence[Draft]) -> None:
        """Rewrite the cleaned drafts that need it."""
        shapes = {
            draft: shape
            for draft in drafts
            if (shape := self._shape(draft)) and self._is_needed(draft, shape)
        }
        for task in (Task.RESOLVE, Task.REWRITE):
            orders = {
                draft: Order(_cleaned(draft), digest_chat(draft.chat.turns) if task == Task.RESOLVE else "")
                for draft, shape in shapes.items()
                if (shape == Shape.FOLLOW_UP) == (task == Task.RESOLVE)
            }
            proposals = self._models.propose(task, list(orders.values()))
            for (draft, order), proposal in zip(orders.items(), proposals, strict=True):
                shape = shapes[draft]
                question = proposal.text if self._setting == "bold" else safe_part(shape, order, proposal)
                if question and is_faithful(shape, order, question, _literals(draft)):
                    _adopt(draft, question)

    def _shape(self, draft: Draft) -> Shape | None:
        """Only a prompt that is one short line of plain words can be rewritten, and never a part of one."""
        if self._setting == "off" or len(draft.requests) != 1 or len(draft.text) > _LONGEST_LINE:
            return None
        [request] = draft.requests
        is_all_english = (
            " ".join(draft.text[one.start : one.end] for one in request.sentences).split()
            == draft.text.split()
        )
        if not is_all_english or HIDDEN in draft.masked:
            return None
        return shape_of_request(
            draft.text.strip(), _cleaned(draft), draft.chat, boldly=self._setting == "bold"
        )

    def _is_needed(self, draft: Draft, shape: Shape) -> bool:
        [request] = draft.requests
        if shape == Shape.FOLLOW_UP:
            return True
        # A fault of grammar that lies in no single word, such as a lost article, also takes a rewrite.
        lowest = SPELLING_STAGE if self._setting == "bold" and not request.spellings else REWRITING_STAGE
        return bool(request.diagnosis and sum(request.diagnosis.stages[lowest:]) > _LIKELY)


def _literals(draft: Draft) -> list[str]:
    """Return the stretches that must survive letter for letter: all but the plain words that a list holds."""
    [request] = draft.requests
    ordinary = [
        word[:2]
        for word in request.words
        if word in request.spellings
        or (word.key in english() and (len(word.text) == 1 or word.text[1:].islower()))
    ]
    stretches = hide(draft.text, ordinary).split(HIDDEN)
    return [
        literal
        for stretch in stretches
        if (literal := re.sub(r"^(?:['’]s\b|[\s,])+|[\s,.?!]+$", "", stretch))
    ]


def _cleaned(draft: Draft) -> str:
    return apply_edits(draft.text, draft.edits).strip()


def _adopt(draft: Draft, question: str) -> None:
    """An earlier edit that the rewrite left as it was keeps its stage."""
    earlier = {(edit.start, edit.end, edit.after): edit for edit in draft.edits}
    edits = edits_between(draft.text, draft.text.replace(draft.text.strip(), question), REWRITING_STAGE)
    draft.edits = [earlier.get((edit.start, edit.end, edit.after), edit) for edit in edits]
