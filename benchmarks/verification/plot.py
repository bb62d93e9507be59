"""Draw quality against chat-model calls."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

PUBLISHED = {"unigram": 85.6, "NLI": 92.5, "prompt": 93.4}
"""NonFact AUC-PR in Manakul et al. 2023: all 238 passages, 20 samples, DeBERTa-v3-large, GPT-3.5."""
_STYLES = {
    "unigram": ("#777777", "o"),
    "BERTScore": ("#009E73", "s"),
    "NLI": ("#E69F00", "^"),
    "prompt": ("#CC79A7", "v"),
    "ReFL": ("#0072B2", "D"),
    "cascade": ("#D55E00", "P"),
}


class Point(NamedTuple):
    scorer: str
    calls: float
    quality: float


def plot(points: Sequence[Point], chance: float, passages: int, sentences_each: float, path: Path) -> None:
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    axes = figure.subplots()
    for name, (colour, marker) in _STYLES.items():
        if own := [(1 + point.calls, point.quality) for point in points if point.scorer == name]:
            axes.plot(*zip(*own, strict=True), color=colour, marker=marker, label=name)
    for name, value in PUBLISHED.items():
        calls = 21 + (20 * sentences_each if name == "prompt" else 0)
        label = f"{name}, published"
        axes.plot(calls, value, "*", color=_STYLES[name][0], markersize=13, fillstyle="none", label=label)
    axes.axhline(chance, color="black", linestyle=":", label="chance")
    ticks = [1, 2, 4, 6, 10, 21, 50, 100, 200]
    axes.set(xscale="log", xlabel="Chat-model calls for a passage, its own included", ylabel="NonFact AUC-PR")
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.set_title(
        f"{passages} passages of wiki_bio. The stars are on all 238, where chance is 73.0,\n"
        "so their heights do not compare with the lines",
        size=10,
    )
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=120)
