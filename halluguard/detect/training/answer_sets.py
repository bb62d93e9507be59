"""Public sets of answers and statements that come without a document."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from halluguard.detect.training.examples import Example, Split, position, take
from halluguard.rows import read_records

_CHAT_SYSTEMS = ["gpt35", "gpt35", "gpt35", "chatgpt", "chatgpt", "gpt4", "gpt4", "newbing"]
_STATEMENTS = {
    "common_claim_true_false": 250, "facts": 100, "neg_facts": 100, "cities": 50, "neg_cities": 50,
    "inventors": 50, "neg_inventors": 40, "animal_class": 30, "neg_animal_class": 30, "facts_conj": 40,
}  # fmt: skip
_NEGATIONS = {"neg_facts": 350, "neg_cities": 150, "neg_inventors": 100, "neg_animal_class": 100}
_WIKI_BIO_TRAINING_PASSAGES = 119


def evouna(data: Path, split: Split, most: int) -> list[Example]:
    """For each question, the retrieval system's short answer and that of one chat model."""
    return [
        example
        for question, row in evouna_rows(data, split, most)
        for example in _judged_answers(question, row, ("fid", random.Random(question).choice(_CHAT_SYSTEMS)))
    ]


def evouna_with_samples(data: Path, split: Split, most: int) -> list[Example]:
    """Two systems' answers to each question, with three other systems' standing in for samples."""
    examples = []
    for question, row in evouna_rows(data, split, most):
        samples = tuple(str(row[f"answer_{system}"] or "")[:400] for system in ("chatgpt", "gpt4", "newbing"))
        examples += _judged_answers(question, row, ("fid", "gpt35"), samples)
    return examples


def evouna_rows(data: Path, split: Split, most: int) -> list[tuple[str, dict[str, Any]]]:
    rows = read_records(data / "answers/evouna/NQ.json.gz", ["question"])
    return take(((row["question"], row) for row in rows if not row["improper"]), split, 0.25, most)


def _judged_answers(
    question: str, row: dict[str, Any], systems: Sequence[str], samples: tuple[str, ...] = ()
) -> list[Example]:
    return [
        Example(
            str(row[f"answer_{system}"]), not row[f"judge_{system}"], "evouna", question, question, samples
        )
        for system in systems
        if row[f"answer_{system}"] and isinstance(row[f"judge_{system}"], bool)
    ]


def factcheck_bench(data: Path, split: Split) -> list[Example]:
    """Each labelled claim alone, and each whole answer whose sentences are all labelled."""
    rows = read_records(data / "answers/factcheck_bench/factcheck-GPT-benchmark.jsonl.gz", ["prompt"])
    examples = []
    for prompt, row in take(((row["prompt"], row) for row in rows), split, 0.45):
        errors = []
        for sentence in row["sentences"].values():
            for claim, right in zip(sentence["claims"], sentence["claims_factuality_label"], strict=False):
                if isinstance(right, bool):
                    examples.append(Example(claim, not right, "factcheck_claims", prompt))
            start = row["response"].find(sentence["text"])
            if sentence["sentence_factuality_label"] is False and start >= 0:
                errors.append((start, start + len(sentence["text"])))
        if row["response_factuality"] is (not errors):
            examples.append(
                Example(row["response"], bool(errors), "factcheck_answers", prompt, prompt, (), tuple(errors))
            )
    return examples


def truthfulqa_verdicts(data: Path) -> dict[str, dict[bool, list[str]]]:
    """Each question's short answers, by whether they were judged wrong."""
    answers: dict[str, dict[bool, list[str]]] = {}
    for row in read_records(data / "answers/truthfulqa/finetune_truth.jsonl.gz", ["prompt", "completion"]):
        question, _, answer = row["prompt"].removeprefix("Q: ").removesuffix("\nTrue:").partition("\nA: ")
        if 0 < len(answer) < 150:
            answers.setdefault(question, {}).setdefault(row["completion"].strip() == "no", []).append(answer)
    return answers


def truthfulqa(data: Path, most: int | None) -> list[Example]:
    """One right and one wrong answer for each question."""
    return [
        Example(
            min(choices, key=lambda answer: position(question + answer)),
            wrong,
            "truthfulqa",
            question,
            question,
        )
        for question, by_label in take(truthfulqa_verdicts(data).items(), "train", 0, most)
        for wrong, choices in by_label.items()
    ]


def logicstruct(data: Path) -> list[Example]:
    return _statements(data, _STATEMENTS)


def logicstruct_negations(data: Path) -> list[Example]:
    """The model's states rate a denial much as they rate what it denies, which takes many rows to undo."""
    return _statements(data, _NEGATIONS)


def _statements(data: Path, sizes: dict[str, int]) -> list[Example]:
    examples = []
    for name, most in sizes.items():
        rows = read_records(data / f"statements/logicstruct/{name}.csv", ["statement", "label"])
        for statement, row in take(((row["statement"], row) for row in rows), "train", 0, most):
            examples.append(Example(statement, row["label"] == "0", "logicstruct", name.removeprefix("neg_")))
    return examples


def wiki_bio(data: Path, split: Split, most: int, samples: slice = slice(0)) -> list[Example]:
    """Whole biographies, with the inaccurate sentences as errors."""
    rows = read_records(
        data / "answers/wiki_bio_gpt3/wiki_bio_gpt3_hallucination.jsonl.gz", ["gpt3_sentences"]
    )
    rows = rows[:_WIKI_BIO_TRAINING_PASSAGES] if split == "train" else rows[_WIKI_BIO_TRAINING_PASSAGES:]
    examples = []
    for key, row in take(((str(row["wiki_bio_test_idx"]), row) for row in rows), "train", 0, most):
        answer, errors = "", []
        for sentence, label in zip(row["gpt3_sentences"], row["annotation"], strict=True):
            if label != "accurate":
                errors.append((len(answer), len(answer) + len(sentence)))
            answer += f"{sentence}\n"
        passages = tuple(row["gpt3_text_samples"][samples])
        examples.append(Example(answer, bool(errors), "wiki_bio", key, "", passages, tuple(errors)))
    return examples
