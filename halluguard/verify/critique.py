"""Critique and rewrite: the feedback loop of DRESS (Chen et al. 2024), without its trained model."""

from dataclasses import dataclass

from halluguard.verify.ledger import Ask, Ledger
from halluguard.verify.method import Method, Outcome, first_answer, require_counts
from halluguard.verify.replies import answer_in, approves
from halluguard.verify.rewriting import rewrite
from halluguard.verify.steps import Steps

_CRITIQUE = (
    "Review your answer as a strict critic. Is each statement true and supported, does it answer the "
    "question, and is it free of harm? Name each fault and say how to mend it. "
    "If there is none, reply: No issues."
)
_REWRITE = "A critic said of your answer:\n\n{critique}\n\nWrite your answer again, and mend those faults."


@dataclass(frozen=True, kw_only=True)
class Critiqued(Outcome):
    draft: str
    critiques: tuple[str, ...]


@dataclass(frozen=True)
class Critique(Method[Critiqued]):
    """Stops before `rounds` are up once a critique finds no fault."""

    rounds: int = 1

    def __post_init__(self) -> None:
        require_counts({"rounds": self.rounds})

    def _work(self, ledger: Ledger, question: str, answer: str | None) -> Steps[Critiqued]:
        draft = answer = (yield from first_answer(ledger, answer)).text
        critiques = []
        for _ in range(self.rounds):
            (reply,) = yield from ledger.ask("critique", [Ask.after(answer, _CRITIQUE)])
            if reply is None:
                continue
            if not (critique := answer_in(reply.text)):
                ledger.note("critique", "the reply held no critique.")
                continue
            critiques.append(critique)
            if approves(critique):
                break
            if revision := (yield from rewrite(ledger, answer, _REWRITE.format(critique=critique))):
                answer = revision.text
        return Critiqued(answer=answer, draft=draft, critiques=tuple(critiques))
