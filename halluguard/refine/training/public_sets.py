"""Read the public sets, split once for training, validation and the benchmark."""

import json
import re
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal, NamedTuple

from halluguard.rows import read_records, read_text

Split = Literal["train", "validation", "test"]


class Rewrite(NamedTuple):
    text: str
    target: str
    turns: tuple[str, ...] = ()
    """The chat so far. In CANARD it opens with an article's title and a section's title."""


def split_of(key: str) -> Split:
    share = zlib.crc32(key.encode()) % 10
    return "validation" if share == 0 else "test" if share < 4 else "train"


def field(path: Path, name: str) -> list[Any]:
    return [row[name] for row in read_records(path, [name])]


def column(path: Path, index: int) -> list[str]:
    return [line.split("\t")[index].strip() for line in read_text(path).splitlines()]


def mqr(data: Path, split: Split) -> list[Rewrite]:
    rows = read_records(data / "rewrites/mqr/dev.tsv", ["ill formed", "well formed"])
    pairs = (Rewrite(row["ill formed"], row["well formed"]) for row in rows)
    return [pair for pair in pairs if split_of(pair.text) == split]


def canard(data: Path, split: Split) -> list[Rewrite]:
    """The splits share no article."""
    rows = read_records(data / "rewrites/canard/dev.json.gz", ["history", "question", "rewrite"])
    return [
        Rewrite(row["question"], row["rewrite"], tuple(row["history"]))
        for row in rows
        if split_of(row["history"][0]) == split
    ]


def disfl_qa(data: Path, split: Split) -> list[Rewrite]:
    """Its questions are SQuAD's, so those that XQuAD keeps for evaluation are left out."""
    articles = json.loads(read_text(data / "questions/xquad/xquad.en.json"))["data"]
    held_back = {qa["id"] for article in articles for part in article["paragraphs"] for qa in part["qas"]}
    rows = json.loads(read_text(data / "rewrites/disfl_qa/train.json.gz"))
    return [
        Rewrite(row["disfluent"].strip(), row["original"].strip())
        for key, row in rows.items()
        if key not in held_back and split_of(row["original"]) == split
    ]


def well_formed(data: Path, split: Split) -> list[str]:
    """Return the questions that every rater found well formed. Validation comes from the training file."""
    path = data / "questions/query_wellformedness" / ("test.tsv" if split == "test" else "train.tsv")
    rated = zip(column(path, 0), column(path, 1), strict=True)
    questions = [re.sub(r" (?=[?,]|'s\b|n't\b)", "", text) for text, rating in rated if float(rating) == 1]
    return questions if split == "test" else _outside_test(questions, split)


def dolly(data: Path, split: Split) -> list[str]:
    return _outside_test(field(data / "prompts/dolly_prompts/dolly.jsonl.gz", "instruction"), split)


def oasst(data: Path, split: Split) -> list[str]:
    return _outside_test(field(data / "prompts/oasst_prompts/prompts.jsonl", "prompt"), split)


def gsm8k(data: Path, split: Split) -> list[str]:
    questions = field(
        data / "questions/gsm8k" / ("test.jsonl" if split == "test" else "train.jsonl.gz"), "question"
    )
    return questions if split == "test" else _outside_test(questions, split)


def misspellings(data: Path, split: Split) -> dict[str, list[str]]:
    """Map words to codespell's misspellings of them. The test split shares no word with the others."""
    found = defaultdict(list)
    for line in read_text(data / "rewrites/codespell/dictionary.txt.gz").splitlines():
        wrong, right = line.split("->")
        if wrong.isalpha() and right.isalpha() and zlib.crc32(right.encode()) % 2 == (split == "test"):
            found[right].append(wrong)
    return dict(found)


def _outside_test(texts: list[str], split: Split) -> list[str]:
    return [text for text in dict.fromkeys(texts) if (split_of(text) == "validation") == (split != "train")]
