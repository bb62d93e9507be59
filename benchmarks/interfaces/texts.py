"""Inputs of any size, from public text that nothing was trained or tuned on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, cycle
from pathlib import Path

from halluguard.rows import read_records

_BIOGRAPHIES = "answers/wiki_bio_gpt3/wiki_bio_gpt3_hallucination.jsonl.gz"
_TRAINING_BIOGRAPHIES = 119
_QUERIES = "rewrites/msmarco_typo/queries.dev.small.typo1.tsv"
_STRAY_MARKS = ("<doc> ", "```a", "Context: a\n", "Example:\n\n", "== a", "a (", "is it ", " ")
_serial = count(1)


@dataclass(frozen=True)
class Case:
    prompt: str
    answer: str
    context: str = ""
    samples: tuple[str, ...] = ()
    history: tuple[dict[str, str], ...] = ()

    def unseen(self) -> "Case":
        """The same work, on evidence that no cache holds."""
        mark = f"Record {next(_serial)}. "
        samples = tuple(mark + sample for sample in self.samples)
        return replace(self, context=self.context and mark + self.context, samples=samples)

    @property
    def pasted(self) -> "Case":
        return Case(f"Context:\n{self.context}\n\nQuestion: {self.prompt}", self.answer)

    @property
    def messages(self) -> list[dict[str, str]]:
        system = [{"role": "system", "content": f"Context:\n{self.context}"}] if self.context else []
        return [*system, *self.history, {"role": "user", "content": self.prompt}]

    @property
    def row(self) -> dict:
        return {
            "answer": self.answer,
            "question": self.prompt,
            "context": self.context or None,
            "samples": list(self.samples) or None,
        }


class Texts:
    def __init__(self, data: Path) -> None:
        self._people = read_records(data / _BIOGRAPHIES, ["gpt3_text"])[_TRAINING_BIOGRAPHIES:]
        lines = (data / _QUERIES).read_text(encoding="utf-8").splitlines()
        # The refiner remembers words, so no rows begin again at the first query.
        self._queries = cycle(line.partition("\t")[2] for line in lines)

    def case(self, answer_words: int = 30, context_words: int = 100) -> Case:
        """A question with a typo, and biographies: a model's as the answer, Wikipedia's as the context."""
        people = self._people[1:]
        retold = zip(*(person["gpt3_text_samples"] for person in people), strict=True)
        versions = [list(version) for version in retold]
        # Where Wikipedia's run out, the model's other versions follow.
        documents = [person["wiki_bio_text"] for person in people] + [t for v in versions[3:] for t in v]
        return Case(
            f"tell me abuot {people[0]['gpt3_text'].partition(' (')[0]}",
            _first_words((person["gpt3_text"] for person in people), answer_words),
            _first_words(documents, context_words),
            tuple(_first_words(version, answer_words) for version in versions[:3]),
        )

    def rows(self, number: int) -> list[Case]:
        """A search query with a typo, a sentence of a biography, and 40 words of its own to check it on."""
        claims = [
            (sentence, _first_words([person["wiki_bio_text"]], 40))
            for person in self._people
            for sentence in person["gpt3_sentences"]
        ]
        return [
            Case(query, *claim).unseen()
            for _, query, claim in zip(range(number), self._queries, cycle(claims), strict=False)
        ]

    def littered(self, repeats: int) -> Case:
        """Runs of marks that open something and never close it, on which a search could backtrack."""
        marks = "".join(mark * repeats for mark in _STRAY_MARKS)
        return replace(self.case(), prompt=f"Context: a {marks}b")

    def conversation(self, turns: int) -> Case:
        """Each earlier turn has a source pasted into it."""
        history = [
            {"role": role, "content": content}
            for row in self.rows(turns)
            for role, content in (("user", row.pasted.prompt), ("assistant", row.answer))
        ]
        return replace(self.case(), context="", history=tuple(history))


def _first_words(paragraphs: Iterable[str], number: int) -> str:
    def cut() -> Iterator[str]:
        left = number
        for paragraph in paragraphs:
            if left <= 0:
                return
            words = paragraph.split(" ")[:left]
            left -= len(words)
            yield " ".join(words).rstrip(",.") + "."

    return "\n\n".join(cut())
