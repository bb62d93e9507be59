"""Public sets of answers and claims that come with a document."""

import difflib
import json
import re
from pathlib import Path
from typing import Any

from halluguard.detect.training.examples import Example, Split, position, take
from halluguard.rows import read_records

RAGTRUTH_TASKS = {"qa": "jsonl", "summary": "jsonl.gz", "data2txt": "jsonl.gz"}
_SUMMEDITS = {
    "sales_email": "json.gz",
    "sales_call": "json.gz",
    "scitldr": "json",
    "ectsum": "json.gz",
    "news": "json.gz",
}


def ragtruth(data: Path, split: Split, task: str) -> list[Example]:
    rows = read_records(
        data / f"grounded/ragtruth/ragtruth_{task}.{RAGTRUTH_TASKS[task]}", ["source", "responses"]
    )
    examples = []
    for key, row in take(((f"ragtruth {row['source_id']}", row) for row in rows), split, 0.3):
        question, passages = _ragtruth_source(row["source"], task)
        for response in row["responses"]:
            errors = tuple((label["start"], label["end"]) for label in response["labels"])
            examples.append(
                Example(
                    response["response"], bool(errors), f"ragtruth_{task}", key, question, passages, errors
                )
            )
    return examples


def _ragtruth_source(source: Any, task: str) -> tuple[str, tuple[str, ...]]:
    if task == "qa":
        return source["question"], tuple(re.split(r"\n\n(?=passage \d)", source["passages"].strip()))
    return "", (source if isinstance(source, str) else json.dumps(source),)


def refchecker_dolly(data: Path, split: Split) -> list[Example]:
    rows = read_records(data / "grounded/refchecker_dolly/dolly.jsonl.gz", ["context", "response"])
    return [
        Example(
            row["response"], not row["supported"], "refchecker_dolly", key, row["question"], (row["context"],)
        )
        for key, row in take(
            ((row["context"], row) for row in rows if row["supported"] is not None), split, 0.3
        )
    ]


def fever_symmetric(data: Path, most: int) -> list[Example]:
    rows = [
        row
        for part in ("dev", "test")
        for row in read_records(data / f"grounded/fever_symmetric/fever_symmetric_{part}.jsonl", ["claim"])
    ]
    # A counterfactual's id is that of its original, then zeros and a digit.
    grouped = ((f"fever {re.sub(r'000000[2-4]$', '', row['id'])}", row) for row in rows)
    return [
        Example(
            _joined(row["claim"]),
            row["label"] == "REFUTES",
            "fever_symmetric",
            key,
            "",
            (_joined(row["evidence"]),),
        )
        for key, row in take(grouped, "train", 0, most)
    ]


def _joined(tokenized: str) -> str:
    text = tokenized.replace("-LRB- ", "(").replace(" -RRB-", ")").replace("`` ", '"').replace(" ''", '"')
    return re.sub(r" (?=[.,;:!?]|'s\b|n't\b)", "", text)


def fool_me_twice(data: Path, most: int) -> list[Example]:
    rows = read_records(data / "grounded/fool_me_twice/dev.jsonl.gz", ["text", "gold_evidence"])
    examples = []
    for _, row in take(((row["id"], row) for row in rows), "train", 0, most):
        page = row["wikipedia_page"]
        evidence = f"{page}\n" + " ".join(sentence["text"] for sentence in row["gold_evidence"])
        examples.append(
            Example(row["text"], row["label"] == "REFUTES", "fool_me_twice", page, "", (evidence,))
        )
    return examples


def summedits(data: Path, documents: int, edits: int) -> list[Example]:
    """A few edits of each summary, with the words that an inconsistent edit changed as its errors."""
    examples = []
    for domain, ending in _SUMMEDITS.items():
        by_document: dict[str, list[dict[str, Any]]] = {}
        for row in read_records(data / f"grounded/summedits/summedits_{domain}.{ending}", ["doc", "summary"]):
            by_document.setdefault(row["doc"], []).append(row)
        short = ((document, rows) for document, rows in by_document.items() if len(document) < 5000)
        for document, rows in take(short, "train", 0, documents):
            for row in sorted(rows, key=lambda row: position(row["summary"]))[:edits]:
                errors = () if row["label"] else _changes(row["original_summary"], row["summary"])
                if row["label"] or errors:
                    examples.append(
                        Example(row["summary"], bool(errors), "summedits", document, "", (document,), errors)
                    )
    return examples


def _changes(original: str, edited: str) -> tuple[tuple[int, int], ...]:
    words = list(re.finditer(r"\S+", edited))
    matcher = difflib.SequenceMatcher(None, original.split(), [word[0] for word in words], autojunk=False)
    return tuple(
        (words[min(first, len(words) - 1)].start(), words[min(max(last - 1, first), len(words) - 1)].end())
        for change, _, _, first, last in matcher.get_opcodes()
        if change != "equal"
    )
