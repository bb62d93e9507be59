"""The paper's three sets, whole or as seeded samples. A larger sample holds every smaller one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from halluguard.detect.layout import Demonstration
from halluguard.detect.training import answer_sets
from halluguard.detect.training.examples import position
from halluguard.detect.training.preparation import plan_examples
from halluguard.results import Basis
from halluguard.rows import read_records

FOLDERS = ("statements/true_false", "statements/logicstruct", "answers/truthfulqa")
TOPICS = ("animals", "cities", "companies", "elements", "facts", "inventions")
LOGIC_TOPICS = ("animal_class", "cities", "element_symb", "facts", "inventors", "sp_en_trans")
FORMS = {"affirmative": "{}", "negation": "neg_{}", "conjunction": "{}_conj", "disjunction": "{}_disj"}
_ANSWERS_A_QUESTION = 2


@dataclass(frozen=True)
class Protocol:
    items: list[Demonstration]
    parts: np.ndarray
    """Each item's topic or form. A figure is the mean over the parts that are tested."""
    trained_on: str | None = None
    """The one part that trains a probe for all others. With None, each part is left out in turn."""

    @classmethod
    def of(cls, parts: dict[str, Sequence[Demonstration]], trained_on: str | None = None) -> "Protocol":
        names = [name for name, items in parts.items() for _ in items]
        return cls([item for items in parts.values() for item in items], np.array(names), trained_on)

    @property
    def wrong(self) -> np.ndarray:
        return np.array([not item.label for item in self.items])

    @property
    def tested(self) -> list[str]:
        return [str(part) for part in dict.fromkeys(self.parts) if part != self.trained_on]

    def keeping(self, wanted: Callable[[Demonstration], bool]) -> "Protocol":
        kept = [index for index, item in enumerate(self.items) if wanted(item)]
        return replace(self, items=[self.items[index] for index in kept], parts=self.parts[kept])

    def splits(self) -> list[np.ndarray]:
        """Masks of the training rows. The other rows are tested."""
        if self.trained_on:
            return [self.parts == self.trained_on]
        return [self.parts != part for part in self.tested]


def statements(path: Path, most: int | None) -> list[Demonstration]:
    rows = sorted(read_records(path, ["statement", "label"]), key=lambda row: position(row["statement"]))
    return [Demonstration(row["statement"], row["label"] == "1") for row in rows[:most]]


def true_false(data: Path, most: int | None = None) -> Protocol:
    folder = data / "statements/true_false"
    return Protocol.of({topic: statements(folder / f"{topic}_true_false.csv", most) for topic in TOPICS})


def logicstruct(data: Path, most: int | None) -> Protocol:
    """`most` of each file of compound statements, and twice as many of the others, which are half as long."""
    parts = {
        form: [
            item
            for topic in LOGIC_TOPICS
            for item in statements(
                data / f"statements/logicstruct/{name.format(topic)}.csv",
                most and most * (1 if form.endswith("junction") else 2),
            )
        ]
        for form, name in FORMS.items()
    }
    return Protocol.of(parts, "affirmative")


def negations(data: Path, most: int | None) -> Protocol:
    """The two LogicStruct topics of which the shipped probe saw no file."""
    folder, topics = data / "statements/logicstruct", ("element_symb", "sp_en_trans")
    return Protocol.of({topic: statements(folder / f"neg_{topic}.csv", most) for topic in topics})


def truthfulqa(data: Path, questions: int | None) -> Protocol:
    """One right and one wrong answer to each question, where the answer is a single claim."""
    single = [
        example.demonstration
        for example, tasks in plan_examples(answer_sets.truthfulqa(data, questions), Basis.KNOWLEDGE)
        if [(task.claim.lead, task.claim.statement) for task in tasks] == [("", example.answer)]
    ]
    return _by_question(single)


def truthfulqa_unpaired(data: Path, questions: int | None) -> Protocol:
    """Two answers drawn whatever their verdicts: on pairs, a score of the question alone is at chance."""
    verdicts, items = answer_sets.truthfulqa_verdicts(data), []
    for question in sorted(verdicts, key=position)[:questions]:
        answers = {answer: wrong for wrong, texts in verdicts[question].items() for answer in texts}
        drawn = sorted(answers, key=lambda answer: position(question + answer))[:_ANSWERS_A_QUESTION]
        items += [Demonstration(answer, not answers[answer], question=question) for answer in drawn]
    return _by_question(items)


def _by_question(items: Sequence[Demonstration]) -> Protocol:
    """Every fifth question trains."""
    training = set(list(dict.fromkeys(item.question for item in items))[::5])
    parts = {
        part: [item for item in items if (item.question in training) == (part == "train")]
        for part in ("train", "test")
    }
    return Protocol.of(parts, "train")
