"""Measure what the refiner repairs and what it harms, beside SymSpell and beside doing nothing.

    python benchmarks/refiner.py DATA [--split validation] [--rows 300]

docs/refiner.md describes the data folder. Costs are chosen on `validation`, and `test` is reported.
"""

import argparse
import json
import random
import re
import string
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, get_args

from scipy.stats import binomtest
from symspellpy import SymSpell, Verbosity

from halluguard import Refiner
from halluguard.lm.names import Precision
from halluguard.rows import read_records, read_text

SEED = 0
Corrector = Callable[[Sequence[str]], list[str]]


class Task(NamedTuple):
    name: str
    typed: list[str]
    meant: list[str]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub("['’]", "", text.casefold()))


REPAIR_MEASURES = {
    "right afterwards": lambda output, typed, meant: words(output) == words(meant),
    "changed, but wrongly": lambda output, typed, meant: words(output) not in (words(typed), words(meant)),
}
HARM_MEASURES = {
    "every word kept": lambda output, typed, meant: words(output) == words(typed),
    "byte for byte": lambda output, typed, meant: output == typed,
}


def sample(items: Sequence, count: int) -> list:
    return random.Random(SEED).sample(list(items), min(count, len(items)))


def column(path: Path, index: int) -> list[str]:
    return [line.split("\t")[index].strip() for line in read_text(path).splitlines()]


def field(path: Path, name: str) -> list:
    return [row[name] for row in read_records(path, [name])]


def well_formed_questions(data: Path, split: str) -> list[str]:
    path = data / "questions/query_wellformedness" / f"{split}.tsv"
    rated = zip(column(path, 0), column(path, 1), strict=True)
    return [re.sub(r" (?=[?,]|'s\b|n't\b)", "", question) for question, rating in rated if float(rating) == 1]


def clean(name: str, prompts: Sequence[str]) -> Task:
    return Task(name, list(prompts), list(prompts))


def misspelt(data: Path, questions: Sequence[str], half: int, count: int) -> Task:
    """Put one of codespell's misspellings into each question. The splits share no corrected word."""
    misspellings = defaultdict(list)
    for line in read_text(data / "rewrites/codespell/dictionary.txt.gz").splitlines():
        wrong, right = line.split("->")
        if wrong.isalpha() and right.isalpha() and zlib.crc32(right.encode()) % 2 == half:
            misspellings[right].append(wrong)
    draw, task = random.Random(SEED), Task("real misspellings", [], [])
    for question in sample(questions, len(questions)):
        places = [
            match for match in re.finditer(r"(?<= )[a-z]{4,}(?=[ ?])", question) if match[0] in misspellings
        ]
        if places and len(task.typed) < count:
            place = draw.choice(places)
            wrong = draw.choice(misspellings[place[0]])
            task.typed.append(question[: place.start()] + wrong + question[place.end() :])
            task.meant.append(question)
    return task


def mistype(query: str, draw: random.Random) -> str:
    """Insert, drop, replace or swap one letter in one word of four letters or more."""
    word = draw.choice(list(re.finditer("[a-z]{4,}", query)))
    at, letter = draw.randrange(word.start(), word.end() - 1), draw.choice(string.ascii_lowercase)
    first, second = query[at : at + 2]
    return (
        query[:at]
        + draw.choice([letter + first + second, second, letter + second, second + first])
        + query[at + 2 :]
    )


def validation_tasks(data: Path, count: int) -> list[Task]:
    questions = well_formed_questions(data, "train")
    queries = sample([q.lower().rstrip("?") for q in questions if re.search("[a-z]{4}", q)], 2 * count)
    draw = random.Random(SEED)
    return [
        Task("mistyped queries", [mistype(q, draw) for q in queries[:count]], queries[:count]),
        misspelt(data, questions, 0, count),
        clean("lower-case queries", queries[count:]),
        clean(
            "dolly", sample(field(data / "prompts/dolly_prompts/dolly.jsonl.gz", "instruction"), 3 * count)
        ),
        clean("oasst", sample(field(data / "prompts/oasst_prompts/prompts.jsonl", "prompt"), count)),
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
    turns = [turn for row in field(prompts / "mt_bench/question.jsonl", "turns") for turn in row]
    foreign = [path for path in sorted(prompts.glob("mgsm/*.tsv")) if path.stem != "mgsm_en"]
    return [
        Task("MS MARCO typos", typed, meant),
        misspelt(data, well_formed_questions(data, "test"), 1, count),
        clean("self_instruct", instructions),
        clean("mt_bench", turns),
        clean("humaneval", field(prompts / "humaneval/HumanEval.jsonl", "prompt")),
        clean("mgsm, not English", sample([q for path in foreign for q in column(path, 0)], count)),
        clean(
            "nq_open, lower case",
            sample(field(data / "questions/nq_open/NQ-open.dev.jsonl", "question"), count),
        ),
    ]


def symspell() -> Corrector:
    """Replace every word by SymSpell's top suggestion, keeping its case."""
    speller = SymSpell()
    speller.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)

    def respell(word: re.Match[str]) -> str:
        best = speller.lookup(word[0], Verbosity.TOP, include_unknown=True, transfer_casing=True)[0]
        return best.term if best.distance else word[0]

    return lambda texts: [re.sub(r"\b[A-Za-z]{2,}(?:'[a-z]+)?\b", respell, text) for text in texts]


def rate(hits: Sequence[bool]) -> str:
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return f"{100 * sum(hits) / len(hits):.1f} ({100 * low:.1f} to {100 * high:.1f})"


def print_rows(task: Task, outputs: Sequence[Sequence[str]]) -> None:
    for name, holds in (HARM_MEASURES if task.typed == task.meant else REPAIR_MEASURES).items():
        cells = [rate(list(map(holds, texts, task.typed, task.meant))) for texts in outputs]
        print(f"| {task.name}: {name} | {len(task.typed)} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--rows", type=int, default=300, help="rows drawn from each large set")
    parser.add_argument("--precision", choices=get_args(Precision))
    parser.add_argument("--misses", type=Path, help="write the rows that the refiner got wrong to this file")
    options = parser.parse_args()

    refiner, baseline = Refiner(precision=options.precision), symspell()
    refiner.refine("load teh model before the clock starts")
    tasks = (reported_tasks if options.split == "test" else validation_tasks)(options.data, options.rows)
    print("| % of rows (95% Wilson interval) | n | refiner | SymSpell | nothing |\n|---|---|---|---|---|")
    timings, misses = [], []
    for task in tasks:
        started = time.process_time()
        refined = [refinement.prompt for refinement in refiner.refine_many(task.typed)]
        timings.append(f"{task.name}: {1000 * (time.process_time() - started) / len(refined):.0f}")
        print_rows(task, [refined, baseline(task.typed), task.typed])
        rows = zip(task.typed, refined, task.meant, strict=True)
        misses += [json.dumps([task.name, *row]) + "\n" for row in rows if words(row[1]) != words(row[2])]
    print("\nCPU milliseconds a prompt:", "; ".join(timings))
    if options.misses:
        options.misses.write_text("".join(misses), encoding="utf-8")


if __name__ == "__main__":
    main()
