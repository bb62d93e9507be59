"""Point Chain-of-Verification at the claims that the guard objects to, and at the call's own evidence."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from halluguard.chat import Reply
from halluguard.detect.claims import Span
from halluguard.detect.evidence import index_of
from halluguard.detect.passages import as_passages
from halluguard.guard.stages import Finding
from halluguard.results import Basis, Claim
from halluguard.verify import CoVe
from halluguard.verify.ledger import Ledger
from halluguard.verify.retrieval import Retriever
from halluguard.verify.steps import Steps


def revise(
    cove: CoVe, ledger: Ledger, draft: Finding, claims: list[Claim], evidence: Mapping[str, Any]
) -> Steps[Reply | None]:
    """`evidence` holds the detector's arguments by name."""
    # Context is the whole truth, so it outranks the user's retriever. Sources are only a part of it.
    passages = evidence.get("context") or (cove.retriever is None and evidence.get("sources"))
    if passages and any(claim.basis == Basis.CONTEXT for claim in claims):
        cove = replace(cove, retriever=_searching(passages))
    texts = [claim.text for claim in claims]
    _, revision = yield from cove.revise(ledger, evidence["question"] or "", draft.text, texts)
    return revision


def _searching(passages: Any) -> Retriever:
    index = cache(lambda: index_of(tuple(as_passages(passages))))
    return lambda query: [window.text for window in index().windows([Span(0, len(query), query)], "")]
