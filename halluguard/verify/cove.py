"""Chain-of-Verification (Dhuliawala et al. 2023): draft, plan questions, answer them afresh, revise."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, get_args

from halluguard.chat import Reply
from halluguard.errors import InputError
from halluguard.verify import replies
from halluguard.verify.ledger import Ask, Ledger
from halluguard.verify.method import Method, Outcome, first_answer, require_counts
from halluguard.verify.retrieval import Retriever, as_callable, retrieve, with_sources
from halluguard.verify.rewriting import rewrite
from halluguard.verify.steps import Steps

Form = Literal["joint", "two_step", "factored", "factor_revise"]

_PLAN = (
    "Question: {question}\n\n{draft}Statements to verify:\n{statements}\n\n"
    "Write up to {most} short questions that test the facts in these statements. Each must name its subject, "
    "make sense alone, and ask for the fact without giving it away, so no yes-or-no questions. "
)
_AS_LIST = "Write one question on each line, and nothing else."
_AS_PAIRS = "Answer each from what you know. Use this form:\nQ: the question\nA: its answer"
_ANSWER_ONE = "Answer in one sentence, or say that you do not know.\n\n{question}"
_ANSWER_ALL = (
    "Answer each question in one sentence after its number, or say that you do not know.\n\n{questions}"
)
_CROSS_CHECK = (
    "Text:\n{statements}\n\nFrom another source:\n{finding}\n\n"
    "Is the text consistent with the other source? Reply with one word: consistent or inconsistent."
)
_REVISE = (
    "Your answer was checked with these questions, each answered separately:\n\n{findings}\n\n"
    "Write your answer again, and correct whatever they contradict."
)
_CROSS_CHECK_NOTES = {
    "consistent": "\nThis agrees with your answer.",
    "inconsistent": "\nThis contradicts it.",
}


@dataclass(frozen=True, kw_only=True)
class Verification(Outcome):
    original_question: str
    baseline_response: str
    verification_questions: tuple[str, ...]
    verification_answers: tuple[str, ...]
    """One for each question; blank where it was lost."""

    @property
    def final_answer(self) -> str:
        return self.answer

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"final_answer": self.answer}


@dataclass(frozen=True)
class CoVe(Method[Verification]):
    """Verifies a draft with questions of its own, and revises it.

    Args:
        form: `joint` plans and answers in one request, which alone sees the draft while answering.
            `two_step` answers all questions in a second request, and `factored` each in its own.
            `factor_revise` also cross-checks each answer against the draft.
        retriever: Finds sources for each verification question.
        max_questions: The most questions that are asked.
    """

    form: Form = "factored"
    retriever: Any = None
    max_questions: int = 4

    def __post_init__(self) -> None:
        if self.form not in get_args(Form):
            raise InputError(f"Unknown form {self.form!r}: use one of {', '.join(get_args(Form))}.")
        require_counts({"max_questions": self.max_questions})
        self._retriever()

    def revise(
        self, ledger: Ledger, question: str, draft: str, claims: Sequence[str]
    ) -> Steps[tuple[dict[str, str], Reply | None]]:
        """Verify `claims` of the draft. Return each question's answer, and the revision if there is one."""
        draft = replies.without_reasoning(draft)
        most = self._affordable_questions(ledger.calls_left)
        if most < 1:
            ledger.note("plan", "the budget of calls ran out.")
            return {}, None
        statements = "\n".join(claims)
        # A claim may lean on the sentences around it.
        whole = "" if statements == draft else f"Answer: {draft}\n\n"
        plan = _PLAN.format(question=question, draft=whole, statements=statements, most=most)
        if self.form == "joint":
            (sources,) = yield from retrieve(ledger, self._retriever(), [question])
            prompt = with_sources(sources, plan + _AS_PAIRS)
        else:
            prompt = plan + _AS_LIST
        (planned,) = yield from ledger.ask("plan", [Ask.alone(prompt)])
        if planned is None:
            return {}, None
        if self.form == "joint":
            answers = dict(list(replies.pairs_in(planned.text).items())[:most])
        else:
            answers = yield from self._answer(ledger, replies.questions_in(planned.text)[:most])
        if not answers:
            ledger.note("plan", "the reply held no questions.")
        findings = [f"Q: {asked}\nA: {answer}" for asked, answer in answers.items() if answer]
        if not findings:
            return answers, None
        if self.form == "factor_revise":
            findings = yield from _cross_check(ledger, statements, findings)
        return answers, (yield from rewrite(ledger, draft, _REVISE.format(findings="\n\n".join(findings))))

    def _work(self, ledger: Ledger, question: str, answer: str | None) -> Steps[Verification]:
        draft = (yield from first_answer(ledger, answer)).text
        answers, revision = yield from self.revise(
            ledger, question, draft, [replies.without_reasoning(draft)]
        )
        return Verification(
            answer=revision.text if revision else draft,
            original_question=question,
            baseline_response=draft,
            verification_questions=tuple(answers),
            verification_answers=tuple(answers.values()),
        )

    def _answer(self, ledger: Ledger, questions: list[str]) -> Steps[dict[str, str]]:
        if not questions:
            return {}
        sources = yield from retrieve(ledger, self._retriever(), questions)
        texts: Sequence[str | None]
        if self.form == "two_step":
            listed = "\n".join(f"{number}. {asked}" for number, asked in enumerate(questions, 1))
            prompt = with_sources(chain(*sources), _ANSWER_ALL.format(questions=listed))
            (reply,) = yield from ledger.ask("verification", [Ask.alone(prompt)])
            texts = replies.numbered_in(reply.text, len(questions)) if reply else [None] * len(questions)
        else:
            asks = [
                Ask.alone(with_sources(found, _ANSWER_ONE.format(question=asked)))
                for asked, found in zip(questions, sources, strict=True)
            ]
            texts = [reply.text if reply else None for reply in (yield from ledger.ask("verification", asks))]
        answers = {}
        for asked, text in zip(questions, texts, strict=True):
            answers[asked] = replies.answer_in(text or "")
            if text is not None and not answers[asked]:
                ledger.note("verification", "the reply held no answer.")
        return answers

    def _affordable_questions(self, calls: float) -> int:
        """The plan and the revision come first, since the rest is worth nothing without them."""
        fixed, each = {"joint": (2, 0), "two_step": (3, 0), "factored": (2, 1), "factor_revise": (2, 2)}[
            self.form
        ]
        if calls < fixed:
            return 0
        return int(min(self.max_questions, (calls - fixed) / each)) if each else self.max_questions

    def _retriever(self) -> Retriever | None:
        return None if self.retriever is None else as_callable(self.retriever, "retriever")


def _cross_check(ledger: Ledger, statements: str, findings: list[str]) -> Steps[list[str]]:
    asks = [Ask.alone(_CROSS_CHECK.format(statements=statements, finding=finding)) for finding in findings]
    checked = []
    for finding, reply in zip(findings, (yield from ledger.ask("cross-check", asks)), strict=True):
        verdict = replies.first_of(reply.text, *_CROSS_CHECK_NOTES) if reply else None
        if reply and not verdict:
            ledger.note("cross-check", "the reply held no verdict.")
        checked.append(finding + _CROSS_CHECK_NOTES.get(verdict or "", ""))
    return checked
