"""The faulty and the clean prompts that stages 1 and 2 are measured on."""

import json
import random
import re
import string
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.refiner.common import SEED, sample
from halluguard.refine.confusions import AGREEMENTS, HOMOPHONES
from halluguard.refine.sabotage import sabotage
from halluguard.refine.training import public_sets
from halluguard.refine.training.public_sets import Split, column, field
from halluguard.rows import read_records, read_text

_TAGGED_ERROR = re.compile(r"<ERR targ=([^>]*)> (.*?) </ERR>")


class Task(NamedTuple):
    name: str
    typed: list[str]
    meant: list[str]


def clean(name: str, prompts: Sequence[str]) -> Task:
    return Task(name, list(prompts), list(prompts))


def with_one_mistake(name: str, questions: Sequence[str], mistakes: dict, shortest: int, count: int) -> Task:
    draw, task = random.Random(SEED), Task(name, [], [])
    for question in sample(questions, len(questions)):
        words = re.finditer(rf"(?<= )[a-z]{{{shortest},}}(?=[ ?])", question)
        if (places := [word for word in words if word[0] in mistakes]) and len(task.typed) < count:
            place = draw.choice(places)
            task.typed.append(
                question[: place.start()] + draw.choice(mistakes[place[0]]) + question[place.end() :]
            )
            task.meant.append(question)
    return task


def in_questions(data: Path, split: Split, count: int) -> list[Task]:
    questions = public_sets.well_formed(data, split)
    return [
        with_one_mistake("real misspellings", questions, public_sets.misspellings(data, split), 4, count),
        with_one_mistake("homophones", questions, HOMOPHONES, 3, count // 3),
        with_one_mistake("agreement", questions, AGREEMENTS, 1, count // 3),
    ]


def mistype(query: str, draw: random.Random) -> str:
    """Insert, drop, replace or swap one letter in one word of four letters or more."""
    word = draw.choice(list(re.finditer("[a-z]{4,}", query)))
    at, letter = draw.randrange(word.start(), word.end() - 1), draw.choice(string.ascii_lowercase)
    first, second = query[at : at + 2]
    slip = draw.choice([letter + first + second, second, letter + second, second + first])
    return query[:at] + slip + query[at + 2 :]


def holbrook(data: Path, count: int) -> Task:
    """Each row keeps one of a sentence's tagged errors, and has the others put right."""
    rows = []
    for line in read_text(data / "rewrites/holbrook/holbrook-tagged.dat").splitlines():
        meant = _TAGGED_ERROR.sub(r"\1", line)
        for error in _TAGGED_ERROR.finditer(line) if len(meant.split()) <= 16 and "?" not in meant else ():
            typed = _TAGGED_ERROR.sub(r"\1", line[: error.start()] + error[2] + line[error.end() :])
            rows.append([re.sub(r" (?=[.,])", "", text).strip() for text in (typed, meant)])
    return Task("Holbrook", *map(list, zip(*sample(rows, count), strict=True)))


def short_questions(data: Path, split: Split) -> list[str]:
    """SQuAD's questions for the test, and others that are as rich in names for validation."""
    if split == "test":
        articles = json.loads(read_text(data / "questions/xquad/xquad.en.json"))["data"]
        return [
            qa["question"].strip() for one in articles for part in one["paragraphs"] for qa in part["qas"]
        ]
    return [pair.target for pair in public_sets.disfl_qa(data, split) if pair.target[0].isupper()]


def sabotaged(questions: Sequence[str], count: int) -> list[Task]:
    """One task for each stage from 0 to 3, with no question in two of them."""
    chosen = sample(questions, 4 * count)
    return [
        Task(
            f"sabotage {stage}", [sabotage(text, stage, SEED) for text in chosen[stage::4]], chosen[stage::4]
        )
        for stage in range(4)
    ]


def validation_tasks(data: Path, count: int) -> list[Task]:
    dolly, draw = public_sets.dolly(data, "validation"), random.Random(SEED)
    pairs = public_sets.mqr(data, "validation") + sample(public_sets.canard(data, "validation"), count)
    texts = [*dolly, *public_sets.well_formed(data, "validation"), *(pair.target for pair in pairs)]
    queries = [text.lower().rstrip("?.") for text in texts if len(text) < 70 and re.search("[a-z]{4}", text)]
    queries = sample(queries, 3 * count)
    return [
        Task("mistyped queries", [mistype(query, draw) for query in queries[:count]], queries[:count]),
        *in_questions(data, "validation", count),
        clean("lower-case queries", queries[count:]),
        clean("dolly", dolly),
        clean("oasst", public_sets.oasst(data, "validation")),
    ]


def reported_tasks(data: Path, count: int) -> list[Task]:
    marco, prompts = data / "rewrites/msmarco_typo", data / "prompts"
    typed, meant = (
        sample(column(marco / f"queries.dev.small{kind}.tsv", 1), count) for kind in (".typo1", "")
    )
    instructions = [
        f"{row['instruction']}\n\n{row['instances'][0]['input']}".strip()
        for path in sorted(prompts.glob("self_instruct/*.jsonl"))
        for row in read_records(path, ["instruction", "instances"])
    ]
    foreign = [path for path in sorted(prompts.glob("mgsm/*.tsv")) if path.stem != "mgsm_en"]
    searches = field(data / "questions/nq_open/NQ-open.dev.jsonl", "question")
    return [
        Task("MS MARCO typos", typed, meant),
        *in_questions(data, "test", count),
        holbrook(data, count // 2),
        clean("self_instruct", instructions),
        clean(
            "mt_bench", [turn for row in field(prompts / "mt_bench/question.jsonl", "turns") for turn in row]
        ),
        clean("humaneval", field(prompts / "humaneval/HumanEval.jsonl", "prompt")),
        clean("mgsm, not English", sample([q for path in foreign for q in column(path, 0)], count)),
        clean("nq_open, lower case", sample(searches, count)),
    ]
