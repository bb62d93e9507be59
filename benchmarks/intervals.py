"""Bootstrap intervals that resample a question's or a document's rows together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

import numpy as np

RESAMPLES = 300


def with_interval(statistic: Callable[[np.ndarray], float], groups: Sequence[Hashable]) -> str:
    """`statistic` takes row indices and returns a share. The text is in points, with its 95% interval."""
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    clusters = [np.array(rows) for rows in members.values()]
    draws = np.random.default_rng(0).integers(len(clusters), size=(RESAMPLES, len(clusters)))
    low, high = np.nanpercentile(
        [statistic(np.concatenate([clusters[i] for i in draw])) for draw in draws], [2.5, 97.5]
    )
    return f"{100 * statistic(np.arange(len(groups))):.1f} ({100 * low:.1f} to {100 * high:.1f})"
