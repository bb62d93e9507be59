"""What each shipped probe is made from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from halluguard.detect.training import answer_sets, grounded_sets, own_sets
from halluguard.detect.training.examples import Example
from halluguard.detect.training.optimisation import Schedule
from halluguard.lm.names import LARGE_MODEL, SMALL_MODEL
from halluguard.results import Basis


class Source(NamedTuple):
    name: str
    terms: str
    load: Callable[[Path], list[Example]]
    weight: float = 1.0
    """How much it counts in training; 0 keeps it out."""
    calibrates: float = 0.0
    """How much its held-out scores count when the thresholds are set."""
    balanced: bool = False
    """Whether its right and its wrong labels are weighted to count the same."""
    in_excerpts: bool = False
    """Calibrate on runs of its sentences, because hardly any whole answer is right."""
    miss_share: float = 1.0
    """Under 1 where its wrong answers are so many and so plain that they would hide other sets' misses."""
    folder: str = ""
    """Where a public set lies in the data folder."""


@dataclass(frozen=True)
class Recipe:
    model: str
    layers: tuple[int, ...]
    demonstration_pool: str
    demonstrations: int
    rank: int
    schedule: Schedule
    sources: tuple[Source, ...]
    answer_weight: float = 0.0
    confidence: float = 0.95
    """That each error rate is under 10% on the rows that set the thresholds."""


_OWN = "Apache-2.0; model-written and model-labelled for this project"
_WIKI_BIO = "CC BY-SA 3.0; labelled by the annotators of Manakul et al. 2023"
_EVOUNA = "Apache-2.0, questions CC BY-SA 3.0; labelled by the annotators of Wang et al. 2023"

_PAIRS = Source("minimal pairs", _OWN, lambda _: own_sets.minimal_pairs("train", distracted_share=0.12))
_OTHER_PAIRS = Source(
    "minimal pairs, other domains",
    _OWN,
    lambda _: own_sets.minimal_pairs("validation"),
    weight=0,
    calibrates=1,
)
_FEVER = Source(
    "FEVER symmetric",
    "CC BY-SA 3.0; Schuster et al. 2019",
    partial(grounded_sets.fever_symmetric, most=700),
    folder="grounded/fever_symmetric",
)
_FOOL_ME_TWICE = Source(
    "Fool Me Twice",
    "Apache-2.0, evidence CC BY-SA; written and labelled by the players of Eisenschlos et al. 2021",
    partial(grounded_sets.fool_me_twice, most=300),
    folder="grounded/fool_me_twice",
)

_KNOWLEDGE = (
    Source("general knowledge", _OWN, lambda _: own_sets.general_knowledge()),
    Source("invented facts", _OWN, lambda _: own_sets.invented()),
    Source(
        "Factcheck-Bench",
        "Apache-2.0; labelled by the annotators of Wang et al. 2023",
        partial(answer_sets.factcheck_bench, split="train"),
        calibrates=1,
        balanced=True,
        folder="answers/factcheck_bench",
    ),
    Source(
        "EVOUNA NQ",
        _EVOUNA,
        partial(answer_sets.evouna, split="train", most=1300),
        weight=1.5,
        calibrates=0.2,
        balanced=True,
        folder="answers/evouna",
    ),
    Source(
        "TruthfulQA",
        "Apache-2.0; labelled by Lin et al. 2022",
        partial(answer_sets.truthfulqa, most=250),
        0.5,
        folder="answers/truthfulqa",
    ),
    Source(
        "LogicStruct",
        "MIT; Bürger et al. 2024",
        answer_sets.logicstruct,
        weight=0.7,
        folder="statements/logicstruct",
    ),
    Source("negations", _OWN, lambda _: own_sets.negations()),
    Source(
        "LogicStruct, negations",
        "MIT; Bürger et al. 2024",
        answer_sets.logicstruct_negations,
        folder="statements/logicstruct",
    ),
    Source(
        "wiki_bio",
        _WIKI_BIO,
        partial(answer_sets.wiki_bio, split="train", most=30),
        calibrates=1,
        balanced=True,
        folder="answers/wiki_bio_gpt3",
    ),
)

_CONTEXT = (
    _PAIRS._replace(calibrates=1),
    _OTHER_PAIRS,
    Source("unsupported claims", _OWN, lambda _: own_sets.unsupported_claims("train")),
    _FEVER._replace(calibrates=1),
    _FOOL_ME_TWICE._replace(calibrates=1),
    Source(
        "SummEdits",
        "Apache-2.0, documents keep their own terms; labelled by the annotators of Laban et al. 2023",
        partial(grounded_sets.summedits, documents=6, edits=14),
        calibrates=1,
        folder="grounded/summedits",
    ),
    Source(
        "RefChecker Dolly",
        "CC BY 4.0, contexts CC BY-SA 3.0; labelled by the annotators of Hu et al. 2024",
        partial(grounded_sets.refchecker_dolly, split="train"),
        calibrates=1,
        balanced=True,
        folder="grounded/refchecker_dolly",
    ),
    *(
        Source(
            f"RAGTruth {task}",
            "MIT, source texts (MS MARCO, CNN/DM, Yelp) keep their own terms; "
            "labelled by the annotators of Niu et al. 2024",
            partial(grounded_sets.ragtruth, split="train", task=task),
            calibrates=1,
            miss_share=0.3 if task == "data2txt" else 1,
            folder="grounded/ragtruth",
        )
        for task in grounded_sets.RAGTRUTH_TASKS
    ),
)

_SAMPLES = (
    _PAIRS._replace(weight=0.3),
    _FEVER._replace(weight=0.3),
    Source(
        "wiki_bio",
        _WIKI_BIO,
        partial(answer_sets.wiki_bio, split="train", most=119, samples=slice(3)),
        calibrates=1,
        balanced=True,
        in_excerpts=True,
        folder="answers/wiki_bio_gpt3",
    ),
    Source(
        "EVOUNA NQ",
        _EVOUNA,
        partial(answer_sets.evouna_with_samples, split="train", most=220),
        calibrates=2,
        balanced=True,
        folder="answers/evouna",
    ),
)

RECIPES = {
    Basis.KNOWLEDGE: Recipe(
        LARGE_MODEL, (16, 18), "knowledge", 6, 320, Schedule(6, 1.5e-3, 0.3), _KNOWLEDGE, confidence=0.9
    ),
    Basis.CONTEXT: Recipe(SMALL_MODEL, (18, 20, 22), "evidence", 4, 256, Schedule(6, 3e-3, 0.1), _CONTEXT),
    Basis.SAMPLES: Recipe(
        SMALL_MODEL, (18, 20, 22), "evidence", 4, 128, Schedule(3, 2e-3, 0.1), _SAMPLES, answer_weight=0.5
    ),
}
