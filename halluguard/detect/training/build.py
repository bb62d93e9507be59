"""Build a probe from a recipe: demonstrations, states, network, thresholds."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import NormalDist

import safetensors.torch
import torch

from halluguard.detect.evidence import WINDOW_BYTES
from halluguard.detect.layout import Demonstration
from halluguard.detect.network import ProbeNetwork
from halluguard.detect.probe import BaseModel, Probe
from halluguard.detect.reader import Reader
from halluguard.detect.scorer import model_shape
from halluguard.detect.training import fit
from halluguard.detect.training.cache import CachedModel
from halluguard.detect.training.demonstrations import choose_demonstrations
from halluguard.detect.training.examples import Example
from halluguard.detect.training.own_sets import demonstration_pool
from halluguard.detect.training.recipes import Recipe, Source
from halluguard.detect.training.thresholds import Labelled, Target, fit_calibration
from halluguard.lm.model import LocalModel
from halluguard.results import Basis

_ERROR_RATE = 0.1
_MEMBERS = 5

HeldOut = dict[Source, list[tuple[fit.Prepared, list[float]]]]


def build_probe(
    basis: Basis, recipe: Recipe, model: LocalModel, data: Path, cache: Path
) -> tuple[Probe, HeldOut]:
    """Return the probe, and every example with scores from members that were not trained on it."""
    torch.manual_seed(0)
    demonstrations = _demonstrations(recipe, model, cache)
    reader = Reader(CachedModel(model, cache / "states"), demonstrations, recipe.layers)
    network = ProbeNetwork(
        size=len(recipe.layers) * model.config.hidden_size,
        rank=recipe.rank,
        members=_MEMBERS,
        with_evidence=basis != Basis.KNOWLEDGE,
    )
    planned = {source: fit.plan_examples(_examples(source, data), basis) for source in recipe.sources}
    trained_on = [source for source in recipe.sources if source.weight]
    fit.fit_projection(network.projection, reader, [planned[source] for source in trained_on])
    prepared = {source: fit.prepare(network.projection, reader, rows) for source, rows in planned.items()}

    training = [
        row for source in trained_on for row in fit.weighted(prepared[source], source.weight, source.balanced)
    ]
    scores = iter(fit.fit_members(network, training, recipe.schedule))
    held_out = {
        source: list(zip(rows, scores if source.weight else fit.predict(network, rows), strict=False))
        for source, rows in prepared.items()
    }
    target = Target(_ERROR_RATE, _ERROR_RATE, margin=NormalDist().inv_cdf(recipe.confidence))
    probe = Probe(
        basis=basis,
        model=BaseModel(model.name, model.revision, model_shape(model.config), model.precision),
        layers=recipe.layers,
        demonstrations=tuple(demonstrations),
        network=network.sizes,
        calibration=fit_calibration(list(_calibration_rows(held_out)), target, recipe.answer_weight),
        training_sets={source.name: source.terms for source in recipe.sources},
        weights=safetensors.torch.save({name: value.half() for name, value in network.state_dict().items()}),
    )
    return probe, held_out


def _demonstrations(recipe: Recipe, model: LocalModel, cache: Path) -> list[Demonstration]:
    pool = demonstration_pool(recipe.demonstration_pool)
    key = hashlib.sha256(
        repr((model.name, model.revision, pool, recipe.demonstrations)).encode()
    ).hexdigest()[:16]
    path = cache / f"demonstrations-{key}.json"
    if not path.exists():
        chosen = choose_demonstrations(model, pool, recipe.demonstrations)
        cache.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([asdict(shown) for shown in chosen]))
    return [Demonstration(**shown) for shown in json.loads(path.read_text())]


def _examples(source: Source, data: Path) -> list[Example]:
    # A longer document is ranked anew for each of its answers, which costs many times as much to read.
    return [
        example
        for example in source.load(data)
        if sum(len(passage.encode()) for passage in example.passages) < WINDOW_BYTES
    ]


def _calibration_rows(held_out: HeldOut) -> Iterator[Labelled]:
    for source, rows in held_out.items():
        for answer, scores in rows if source.calibrates else ():
            if not (source.in_excerpts and answer.wrong_claims):
                wrong = answer.example.wrong
                yield Labelled(scores, wrong, source.calibrates * (source.miss_share if wrong else 1))
                continue
            for excerpt in _excerpts(len(scores)):
                yield Labelled(scores[excerpt], any(answer.wrong_claims[excerpt]), source.calibrates)


def _excerpts(claims: int) -> list[slice]:
    """Runs of two and of four claims, and the first alone, since only that stands without the others."""
    runs = [slice(start, start + size) for size in (2, 4) for start in range(0, claims - size + 1, size)]
    return [slice(1), *runs]
