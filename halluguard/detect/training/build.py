"""Build a probe from a recipe: demonstrations, layers, states, network, thresholds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

import safetensors.torch
import torch

from halluguard.detect.layout import Demonstration
from halluguard.detect.method import Head, Method
from halluguard.detect.network import ProbeNetwork, probe_device
from halluguard.detect.probe import BaseModel, Probe
from halluguard.detect.reader import Reader, StateSource
from halluguard.detect.scorer import model_shape
from halluguard.detect.training import own_sets
from halluguard.detect.training.cache import CachedModel
from halluguard.detect.training.demonstrations import Prompt, choose_prompt
from halluguard.detect.training.optimisation import FOLDS, fit_members, predict, schedule_for
from halluguard.detect.training.preparation import (
    Planned,
    Prepared,
    finite,
    fit_projection,
    prepare,
    weighted,
)
from halluguard.detect.training.recipes import Recipe, Source
from halluguard.detect.training.sweep import sweep
from halluguard.detect.training.thresholds import ERROR_RATES, Labelled, Target, fit_calibration
from halluguard.errors import InputError
from halluguard.lm.model import LocalModel
from halluguard.lm.passes import OUTPUT
from halluguard.results import Basis

_PAPER_TRIPLETS = 4

HeldOut = dict[Source, list[tuple[Prepared, list[float]]]]


class Built(NamedTuple):
    probe: Probe
    held_out: HeldOut
    """Every example, with scores from members that were not trained on it."""
    sweep: dict[int, float]
    """The AUROC of each layer that was tried."""


def build_probe(
    basis: Basis,
    recipe: Recipe,
    planned: Mapping[Source, Planned],
    model: LocalModel,
    method: Method,
    *,
    pool: Sequence[Demonstration] | None = None,
    target: Target = ERROR_RATES,
    cache: Path | None = None,
) -> Built:
    """`method` overrides the recipe, and `pool` the project's own demonstrations."""
    states = CachedModel(model, cache / "states") if cache else model
    head = Head(method.head or (Head.MLP if method.literal else Head.POOLED))
    prompt = _prompt(states, recipe, method, pool)
    # A statement that the prompt shows with its label would be no test. Two passes never draw a claim's own.
    shown = {replace(item, predicted=None) for item in prompt.demonstrations if not prompt.two_pass}
    planned = {
        source: [row for row in rows if row[0].demonstration not in shown] for source, rows in planned.items()
    }
    trained_on = [source for source in planned if source.weight]
    sets = [planned[source] for source in trained_on]
    torch.manual_seed(method.seed)
    layers, aurocs = _given_layers(recipe, model, method), {}
    if not layers:
        aurocs = sweep(states, prompt, sets, head)
        count = len(recipe.layers) if head == Head.POOLED else 1
        layers = sorted(sorted(aurocs, key=aurocs.__getitem__, reverse=True)[:count])

    reader = Reader(states, prompt.demonstrations, layers, prompt.two_pass)
    size = _state_size(model, layers)
    network = ProbeNetwork(
        size=size,
        rank=min(recipe.rank, size, sum(map(len, sets))) if head == Head.POOLED else 0,
        members=FOLDS,
        with_evidence=basis != Basis.KNOWLEDGE,
        head=head,
    ).to(probe_device(model.device))
    fit_projection(network.projection, reader, sets)
    prepared = {source: prepare(network.projection, reader, rows) for source, rows in planned.items()}

    training = [
        row for source in trained_on for row in weighted(prepared[source], source.weight, source.balanced)
    ]
    scores = iter(fit_members(network, training, schedule_for(head, recipe.schedule, len(training))))
    held_out = {
        source: list(zip(rows, scores if source.weight else predict(network, rows), strict=False))
        for source, rows in prepared.items()
    }
    weights = {name: finite(value.half()).cpu() for name, value in network.state_dict().items()}
    target = target._replace(margin=NormalDist().inv_cdf(recipe.confidence))
    probe = Probe(
        basis=basis,
        model=BaseModel(model.name, model.revision, model_shape(model.config), model.precision),
        layers=tuple(layers),
        demonstrations=prompt.demonstrations,
        network=network.sizes,
        calibration=fit_calibration(list(_calibration_rows(held_out)), target, recipe.answer_weight),
        training_sets={source.name: source.terms for source in planned},
        weights=safetensors.torch.save(weights),
        two_pass=prompt.two_pass,
    )
    return Built(probe, held_out, aurocs)


def _prompt(
    model: StateSource, recipe: Recipe, method: Method, pool: Sequence[Demonstration] | None
) -> Prompt:
    usual = _PAPER_TRIPLETS if method.literal else recipe.demonstrations
    return choose_prompt(
        model,
        pool or own_sets.demonstration_pool(recipe.demonstration_pool),
        usual if method.k is None else method.k,
        method.correction_ratio,
        literal=method.literal,
        reserve=() if pool else own_sets.reserve_pool(recipe.demonstration_pool),
        seed=method.seed,
    )


def _given_layers(recipe: Recipe, model: LocalModel, method: Method) -> Sequence[int]:
    """Empty where a sweep has to find them."""
    if method.layers:
        return () if isinstance(method.layers, str) else method.layers
    if method.literal:
        return (OUTPUT,)
    return recipe.layers if model.name == recipe.model else ()


def _state_size(model: LocalModel, layers: Sequence[int]) -> int:
    hidden = int(model.config.hidden_size)
    last = getattr(model.config, "word_embed_proj_dim", hidden)  # Some OPT models narrow their last state.
    widths = {last if layer == OUTPUT else hidden for layer in layers}
    if len(widths) > 1:
        raise InputError(f"The last state of {model.name} is narrower than its layers: read it alone.")
    return len(layers) * widths.pop()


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
