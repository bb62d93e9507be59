"""What the shipped adapters are trained on."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from halluguard.language import is_foreign
from halluguard.refine.edits import capitalised
from halluguard.refine.openers import first_words, is_full_question
from halluguard.refine.sabotage import sabotage
from halluguard.refine.tasks import Task, digest_chat
from halluguard.refine.training import public_sets
from halluguard.refine.training.examples import Example
from halluguard.refine.training.lessons import Lesson, damage, with_one_slip
from halluguard.refine.training.public_sets import Rewrite, Split
from halluguard.refine.wording import FUNCTION_WORDS, content
from halluguard.rows import read_records

TRAINING_SETS = {
    "MQR (Chu et al. 2020)": "CC BY-SA 4.0",
    "CANARD (Elgohary et al. 2019)": "CC BY-SA 4.0",
    "Disfl-QA (Google)": "CC BY 4.0",
    "Query-wellformedness (Faruqui and Das 2018)": "CC BY-SA 4.0",
    "Databricks Dolly-15k": "CC BY-SA 3.0",
    "OpenAssistant OASST1": "Apache-2.0",
    "GSM8K, training file (OpenAI)": "MIT",
    "codespell's dictionary": "CC BY-SA 3.0",
    "Glosario (The Carpentries)": "CC BY 4.0",
    "Open English WordNet, after Princeton WordNet": "CC BY 4.0 and the WordNet licence",
    "HalluGuard's model-written follow-ups": "Apache-2.0",
}

_FOLLOW_UPS = Path(__file__).with_name("follow_ups.jsonl")
_LONGEST_QUESTION = 110
_OPENINGS = ["Tell me about {}.", "Let's talk about {}.", "I am reading about {}.", "{}"]
_USES = [
    "How does {term} relate to {topic}?",
    "Is {term} relevant to {topic}?",
    "I read about {topic} and {term}.",
]
_CONCISE_WORDS = 16


def rewriter_examples(data: Path) -> list[Example]:
    draw = random.Random(0)
    questions = draw.sample(public_sets.well_formed(data, "train"), 300)
    # A pair whose target says more than its source would teach the adapter to invent.
    fragments = [pair for pair in public_sets.mqr(data, "train") if len(_new_words(pair)) <= 1]
    corrections = [pair for pair in public_sets.disfl_qa(data, "train") if _is_short_and_grounded(pair)]
    follow_ups = [_as_a_chat(pair, draw) for pair in public_sets.canard(data, "train")]
    follow_ups = draw.sample([pair for pair in follow_ups if _is_short_and_grounded(pair)], 620)
    follow_ups += [
        Rewrite(question, question, pair.turns)
        for question, pair in zip(questions[:20], follow_ups, strict=False)
    ]
    follow_ups += 2 * [
        Rewrite(row["prompt"], row["target"], tuple(message["content"] for message in row["history"]))
        for row in read_records(_FOLLOW_UPS, ["prompt", "target", "history"])
    ]
    return [
        *(
            Example(Task.REWRITE, pair.text, pair.target)
            for pair in fragments + draw.sample(corrections, 400)
        ),
        *(Example(Task.REWRITE, question, question) for question in questions[20:70]),
        *(Example(Task.RESOLVE, pair.text, pair.target, digest_chat(pair.turns)) for pair in follow_ups),
        *(
            Example(Task.REPAIR, sabotage(text, draw.choice([0, 1, 2, 2, 3, 3])), text)
            for text in questions[70:]
        ),
        *_descriptions(data, draw),
    ]


def classifier_lessons(data: Path, split: Split = "train") -> list[Lesson]:
    draw, misspellings = random.Random(0), public_sets.misspellings(data, split)

    def some(texts: Iterable[str], count: int, longest: int = 150) -> list[str]:
        usable = [text for text in dict.fromkeys(texts) if len(text) <= longest and _is_careful_line(text)]
        return draw.sample(usable, min(count, len(usable)))

    mqr = public_sets.mqr(data, split)
    clean = [
        *some(public_sets.well_formed(data, split), 2000),
        *some(public_sets.dolly(data, split), 2300),
        *some(public_sets.oasst(data, split), 150, longest=200),
        *some(public_sets.gsm8k(data, split), 450, longest=170),
        *some((pair.target for pair in public_sets.canard(data, split)), 900),
        *some((pair.target for pair in mqr), 1000),
    ]
    lessons = [damage(text, draw, misspellings) for text in clean]
    corrections = public_sets.disfl_qa(data, split)
    for pair in [*mqr, *draw.sample(corrections, len(corrections) // 15)]:
        lesson = Lesson.of(pair.text, pair.target)
        # An editor also rewords questions that were clear already, and those are no fault to learn.
        if lesson.stage == 3 and pair in mqr and is_full_question(first_words(pair.text)):
            continue
        if lesson.stage == 3 and draw.random() < 0.35:
            lesson = Lesson(with_one_slip(pair.text.lower().rstrip("?"), draw, misspellings), pair.text, 3)
        lessons.append(lesson)
    return draw.sample(lessons, len(lessons))


def _is_careful_line(text: str) -> bool:
    return text[:1].isupper() and "\n" not in text and " " in text and not is_foreign(text)


def _new_words(pair: Rewrite) -> set[str]:
    return content(pair.target) - content(f"{pair.text} {digest_chat(pair.turns)}")


def _is_short_and_grounded(pair: Rewrite) -> bool:
    return max(len(pair.text), len(pair.target)) <= _LONGEST_QUESTION and not _new_words(pair)


def _as_a_chat(pair: Rewrite, draw: random.Random) -> Rewrite:
    """A chat seldom opens with two bare titles, and its follow-ups often open with "and"."""
    title, section, *rest = pair.turns
    opening = [title, section]
    if draw.random() < 0.5:
        opening = [draw.choice(_OPENINGS).format(draw.choice([title, f"{title}: {section}"]))]
    text = f"And {pair.text[0].lower()}{pair.text[1:]}" if draw.random() < 0.1 else capitalised(pair.text)
    return Rewrite(text, capitalised(pair.target), (*opening, *rest))


def _descriptions(data: Path, draw: random.Random) -> Iterator[Example]:
    glosario = read_records(data / "terms/glossary_glosario/glossary.jsonl", ["term", "definition"])
    nouns = read_records(data / "terms/glossary_wordnet/nouns.jsonl.gz", ["term", "definition"])
    acronyms = [(row["acronym"], row["term"], row["definition"]) for row in glosario if row["acronym"]]
    acronyms += draw.sample(
        [(row["acronyms"][0], row["term"], row["definition"]) for row in nouns if row["acronyms"]], 300
    )
    entries = [
        (short, f"{capitalised(term)}, {definition[0].lower()}{definition[1:]}")
        for short, term, definition in acronyms
        if " " in term and len(short) > 2
    ]
    entries += [(row["term"], row["definition"]) for row in draw.sample(glosario, 120)]
    entries = [(term, re.split(r"; |\. ", meaning)[0].rstrip(".") + ".") for term, meaning in entries]
    concise = [entry for entry in entries if len(entry[1].split()) <= _CONCISE_WORDS]
    wordy = [entry for entry in entries if 1.5 * _CONCISE_WORDS < len(entry[1].split()) < 36]
    for term, meaning in draw.sample(concise, min(len(concise), 120)):
        yield Example(Task.DESCRIBE, term, meaning, _use(term, meaning, draw))
    for term, meaning in draw.sample(concise, 36):
        poor = draw.choice([draw.choice(concise)[1], draw.choice(concise)[1], "A kind of thing.", f"{term}."])
        yield Example(Task.DESCRIBE, term, poor, _use(term, meaning, draw), sufficient=False)
    for term, meaning in wordy[:12]:
        yield Example(Task.DESCRIBE, term, meaning, _use(term, meaning, draw), concise=False)


def _use(term: str, meaning: str, draw: random.Random) -> str:
    """The glossaries have no prompts, so a word of the definition stands in for a prompt's topic."""
    words: Sequence[str] = re.findall(r"[A-Za-z]{4,}", meaning.partition(", ")[2] or meaning)
    topics = [word for word in words if word.lower() not in FUNCTION_WORDS] or ["this"]
    return draw.choice(_USES).format(term=term, topic=draw.choice(topics))
