"""Gather and plan what a probe is trained on, so that bad data is refused before a model is loaded."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from halluguard.detect.layout import Demonstration
from halluguard.detect.training.downloads import download, public_files
from halluguard.detect.training.optimisation import fold_of
from halluguard.detect.training.preparation import Planned, plan_examples
from halluguard.detect.training.recipes import Recipe, Source
from halluguard.detect.training.thresholds import Target
from halluguard.detect.training.user_rows import as_examples
from halluguard.errors import InputError
from halluguard.results import Basis

MAX_POOL_ROWS = 2_000
_log = logging.getLogger(__name__)

Sets = dict[Source, Planned]


def public_sets(basis: Basis, recipe: Recipe, data: Path, may_download: bool) -> Sets:
    sets: Sets = {}
    for source in recipe.sources:
        if may_download and source.folder:
            if not (public_files(source.folder) or (data / source.folder).exists()):
                _log.warning(
                    "%s cannot be downloaded, so the %s probe is fitted without it.", source.name, basis
                )
                continue
            download(source.folder, data)
        sets[source] = plan_examples(source.load(data), basis)
        if not sets[source]:
            raise InputError(f"{source.name} has no usable row in {data / source.folder}: get it again.")
    return sets


def user_sets(rows: Iterable[Mapping[str, Any]], bases: Sequence[Basis], target: Target) -> dict[Basis, Sets]:
    """One set for each of `bases` that the rows use."""
    examples = as_examples(rows)
    by_basis: dict[Basis, Sets] = {}
    for basis in bases:
        if its := [example for used, example in examples if used == basis]:
            planned = plan_examples(its, basis)
            what = f"rows that can be checked on {basis}"
            target.require_enough(what, [example.wrong for example, _ in planned])
            for wrong in (False, True):
                if len({fold_of(example) for example, _ in planned if example.wrong == wrong}) < 2:
                    raise InputError(
                        f"The {what} come from too few questions or documents to hold any out: "
                        "add more, or a 'group' column that says which rows are independent."
                    )
            if left_out := len(its) - len(planned):
                _log.warning(
                    "%d rows on %s are left out: `halluguard check` says why it cannot read them.",
                    left_out,
                    basis,
                )
            source = Source("your rows", "the user's own", lambda _: [], calibrates=1)
            by_basis[basis] = {source: planned}
    if not by_basis:
        raise InputError(f"No row is on the basis {' or '.join(bases)}: add some.")
    return by_basis


def pools(rows: Sequence[Mapping[str, Any]], bases: Iterable[Basis]) -> dict[Basis, list[Demonstration]]:
    """Rows with evidence serve the probes that read evidence, and the others the knowledge probe."""
    if len(rows) > MAX_POOL_ROWS:
        raise InputError(f"The pool has {len(rows):,} rows and the limit is {MAX_POOL_ROWS:,}: use fewer.")
    items = list(dict.fromkeys(example.demonstration for _, example in as_examples(rows)))
    by_basis = {
        basis: [item for item in items if bool(item.evidence) != (basis == Basis.KNOWLEDGE)]
        for basis in bases
    }
    for basis, pool in by_basis.items():
        if not pool:
            raise InputError(f"The pool has no row like those of the {basis} probe: add some.")
    return by_basis
