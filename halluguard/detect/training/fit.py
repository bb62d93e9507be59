"""Fit probes for any causal model, on the public sets or on the user's own labelled rows."""

import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from scipy.stats import mannwhitneyu

from halluguard.detect.method import Method
from halluguard.detect.probe import require_writable
from halluguard.detect.training import training_rows
from halluguard.detect.training.build import Built, build_probe
from halluguard.detect.training.cache import DEFAULT_CACHE
from halluguard.detect.training.recipes import RECIPES
from halluguard.detect.training.thresholds import ERROR_RATES, Achieved, Target
from halluguard.errors import InputError, ModelError
from halluguard.lm.hardware import choose_device, choose_precision
from halluguard.lm.loading import fetch
from halluguard.lm.model import LocalModel, shared_model
from halluguard.lm.names import PINNED_REVISIONS, Precision
from halluguard.results import Basis, Result

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldOutSet(Result):
    """One training set, each row scored by a network that was trained without it."""

    name: str
    auroc: float
    beats_chance: bool
    """By a one-sided rank test at 5%."""
    rates: Achieved
    """At the saved thresholds, which these same scores helped to set."""


@dataclass(frozen=True)
class Fitted(Result):
    basis: Basis
    model: str
    layers: tuple[int, ...]
    sweep: dict[str, float]
    """The AUROC of each layer that was tried."""
    sets: tuple[HeldOutSet, ...]


def fit(
    rows: Iterable[Mapping[str, Any]] | None = None,
    out: str | Path = "probes",
    *,
    model: str | Path | None = None,
    method: Method | None = None,
    bases: Sequence[Basis | str] | None = None,
    data: str | Path | None = None,
    cache: str | Path | None = None,
    device: str | None = None,
    precision: Precision | None = None,
    false_alarms: float = ERROR_RATES.false_alarms,
    misses: float = ERROR_RATES.misses,
) -> tuple[Fitted, ...]:
    """Save a probe for each basis under `out`, which `Detector(probe=out)` loads.

    Args:
        rows: Dicts with `answer`, `wrong` and optionally `question`, `context`, `samples` and `group`; or
            with `statement` and `label`. Without them, the public sets of the shipped probes are used.
        out: The folder for the probes.
        model: A causal model's folder, or `owner/name[@revision]` on Hugging Face. Default: the shipped.
        method: The prompt, layers and head.
        bases: Fit only these. By default all that the rows use.
        data: A folder that holds the public sets. Without it they are downloaded.
        cache: Where hidden states and downloads are kept, so that a stopped run resumes.
        device: As for `Detector`.
        precision: As for `Detector`. A probe fitted at "4bit" serves that precision only.
        false_alarms: The largest share of right answers that may be `flagged`.
        misses: The largest share of wrong answers that may be `passed`.
    """
    method, out = method or Method(), Path(out).expanduser()
    target = Target(false_alarms, misses)
    target.require_valid()
    chosen = _bases(bases)
    for basis in chosen:
        require_writable(out / basis)
    choose_precision(choose_device(device), precision)
    kept = Path(cache or DEFAULT_CACHE).expanduser()
    if rows is None:
        folder = Path(data).expanduser() if data else kept / "data"
        sets = {basis: training_rows.public_sets(basis, RECIPES[basis], folder, not data) for basis in chosen}
    elif data:
        raise InputError("Give either your own rows or a folder of the public sets, not both.")
    else:
        sets = training_rows.user_sets(rows, chosen, target)
    pools = {} if method.pool is None else training_rows.pools(method.pool, sets)

    fitted = []
    for basis, planned in sets.items():
        reading = _open(str(model or RECIPES[basis].model), device, precision)
        # The user's states stay on disk only on request, since their text can be recovered from them.
        keeps = bool(cache) or (rows is None and reading.device.type != "cuda")
        with _state_cache(kept if keeps else None, reading) as states, torch.random.fork_rng(devices=[]):
            built = build_probe(
                basis,
                RECIPES[basis],
                planned,
                reading,
                method,
                pool=pools.get(basis),
                target=target,
                cache=states,
            )
        built.probe.save(out / basis)
        fitted.append(_describe(built))
    return tuple(fitted)


def _bases(names: Sequence[Basis | str] | None) -> list[Basis]:
    if unknown := [name for name in names or () if name not in list(Basis)]:
        raise InputError(f"Unknown basis {unknown[0]!r}: list some of {', '.join(Basis)}.")
    return [basis for basis in Basis if not names or basis in names]


def _open(model: str, device: str | None, precision: Precision | None) -> LocalModel:
    """Name the model so that the probe finds the same weights later, from any folder."""
    if (folder := Path(model).expanduser()).is_dir():
        opened = shared_model(str(folder.resolve()), device=device, precision=precision)
    else:
        name, _, revision = model.partition("@")
        commit = fetch(name, revision or PINNED_REVISIONS.get(name)).name
        opened = shared_model(name, revision=commit, device=device, precision=precision)
    config = opened.config
    if type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or config.get_text_config() is not config:
        raise ModelError(f"{model} is a {config.model_type}: use a causal language model of text alone.")
    return opened


@contextmanager
def _state_cache(folder: Path | None, model: LocalModel) -> Iterator[Path | None]:
    """Some states are needed twice, and only a GPU reads them again faster than a disk does."""
    if folder or model.device.type == "cuda":
        yield folder
    else:
        with tempfile.TemporaryDirectory(prefix="halluguard-") as scratch:
            yield Path(scratch)


def _describe(built: Built) -> Fitted:
    probe, sets = built.probe, []
    for source, rows in built.held_out.items():
        wrong = [answer.example.wrong for answer, _ in rows]
        if len(set(wrong)) == 2:
            risks = [
                [probe.calibration.risk(scores) for answer, scores in rows if answer.example.wrong == label]
                for label in (True, False)
            ]
            ranks = mannwhitneyu(*risks, alternative="greater")
            auroc = float(ranks.statistic) / len(risks[0]) / len(risks[1])
            rates = Achieved.of(probe.basis, [probe.calibration.verdict(scores) for _, scores in rows], wrong)
            sets.append(HeldOutSet(source.name, auroc, bool(ranks.pvalue < 0.05), rates))
    if not any(found.beats_chance for found in sets):
        _log.warning(
            "The %s probe does no better than chance: use more rows or a stronger model.", probe.basis
        )
    sweep = {str(layer): auroc for layer, auroc in built.sweep.items()}
    return Fitted(probe.basis, probe.model.name, probe.layers, sweep, tuple(sets))
