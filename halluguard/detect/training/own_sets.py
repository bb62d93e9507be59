"""The project's own model-written sentences, kept in `pairs/`."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import sentencex

from halluguard.detect.layout import Demonstration
from halluguard.detect.training.examples import Example
from halluguard.detect.words import meaningful_terms
from halluguard.rows import read_records

_FOLDER = Path(__file__).parent / "pairs"
_RESERVE = 384
_SLOT = re.compile(r"\[\[(\w+):([^|]*)\|(.*?)\]\]")


def demonstration_pool(name: str) -> list[Demonstration]:
    path = _FOLDER / f"demonstrations_{name}.jsonl"
    return [Demonstration(**row) for row in read_records(path, ["statement", "label"])]


def reserve_pool(name: str) -> list[Demonstration]:
    """Further candidates, from the training sentences."""
    examples = general_knowledge() if name == "knowledge" else minimal_pairs("train")
    return [example.demonstration for example in random.Random(0).sample(examples, _RESERVE)]


def _both_sides(
    claim: str, dataset: str, group: str, question: str, passages: tuple[str, ...]
) -> Iterator[Example]:
    before, _kind, faithful, changed, after = _SLOT.split(claim)
    # A dropped "not" leaves nothing to point at, so the error runs on to the next word.
    error = (len(before), len(before) + len(changed or after.lstrip().partition(" ")[0]))
    yield Example(before + faithful + after, False, dataset, group, question, passages, ())
    yield Example(before + changed + after, True, dataset, group, question, passages, (error,))


def minimal_pairs(folder: str, distracted_share: float = 0.0) -> list[Example]:
    """Faithful and changed claims on short documents; a share of the documents stand among unrelated ones."""
    rows = [
        row | {"domain": path.stem}
        for path in sorted((_FOLDER / folder).glob("*.jsonl"))
        for row in read_records(path, ["context", "claims"])
    ]
    examples: list[Example] = []
    for row in rows:
        draw = random.Random(row["context"])
        passages = [row["context"]]
        if draw.random() < distracted_share:
            others = [other["context"] for other in rows if other["domain"] != row["domain"]]
            passages += draw.sample(others, draw.randint(1, 4))
            draw.shuffle(passages)
        for claim in row["claims"]:
            examples += _both_sides(
                claim, f"pairs_{folder}", row["domain"], row.get("question", ""), tuple(passages)
            )
    return examples


def unsupported_claims(folder: str) -> list[Example]:
    """A faithful claim of each document, against a few of its sentences that do not bear it out."""
    by_document: dict[str, Example] = {}
    for pair in minimal_pairs(folder):
        (document,), claimed = pair.passages, meaningful_terms(pair.answer)
        if pair.wrong or document in by_document:
            continue
        sentences = [sentence.strip() for sentence in sentencex.segment("en", document) if sentence.strip()]
        apart = [sentence for sentence in sentences if len(claimed & meaningful_terms(sentence)) < 2]
        evidence = " ".join(apart[: random.Random(document).randint(1, 3)])
        # Where no sentence was dropped, the claim is a loose paraphrase that may still be supported.
        if (
            len(apart) < len(sentences)
            and len(claimed) > 3
            and 0 < len(claimed & meaningful_terms(evidence)) <= len(claimed) / 3
        ):
            errors = ((0, len(pair.answer)),)
            by_document[document] = replace(pair, wrong=True, passages=(evidence,), errors=errors)
    return list(by_document.values())


def general_knowledge() -> list[Example]:
    return [
        example
        for row in read_records(_FOLDER / "general_knowledge.jsonl", ["claims"])
        for claim in row["claims"]
        for example in _both_sides(claim, "general_knowledge", claim, row.get("question", ""), ())
    ]


def negations() -> list[Example]:
    """Facts that are both denied and affirmed, so that nothing but the negation tells the labels apart."""
    return [
        example
        for row in read_records(_FOLDER / "negations.jsonl", ["claims"])
        for claim in row["claims"]
        for example in _both_sides(claim, "negations", row["claims"][0], "", ())
    ]


def invented() -> list[Example]:
    """Confident statements about people and things that do not exist."""
    return [
        Example(row["answer"], True, "invented", row["answer"], row.get("question", ""))
        for row in read_records(_FOLDER / "invented.jsonl", ["answer"])
    ]
