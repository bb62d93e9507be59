"""How far truth shapes the states: the variance ratio, and a t-SNE plot."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import TSNE

from benchmarks.paper.scoring import line
from benchmarks.paper.sets import Protocol
from benchmarks.paper.setting import Setting
from halluguard.detect.baselines import states
from halluguard.detect.baselines.classifiers import variance_ratio
from halluguard.lm.passes import OUTPUT


def structure(setting: Setting, protocol: Protocol, plot: Path) -> None:
    views = {
        "bare statement": states.bare(setting.states, protocol.items, [*setting.layers, OUTPUT])[:, :-1],
        "fast ReFL": states.prompted(setting.states, setting.fixed, protocol.items, setting.layers)["cue"],
    }
    topics = protocol.tested
    print(f"\nVariance ratio, %: {len(protocol.items):,} statements\n")
    line("states", *topics, "mean", "mean with labels shuffled")
    figure = Figure(figsize=(2 * len(topics), 4.4), layout="constrained")
    torch.manual_seed(0)
    for (name, read), panels in zip(views.items(), figure.subplots(2, len(topics)), strict=True):
        ratios, by_chance = [], []
        for topic, panel in zip(topics, panels, strict=True):
            rows = read.flatten(1).float().cpu()[protocol.parts == topic]
            wrong = torch.from_numpy(protocol.wrong[protocol.parts == topic])
            ratios.append(variance_ratio(rows, wrong))
            by_chance += [variance_ratio(rows, wrong[torch.randperm(len(wrong))]) for _ in range(20)]
            _draw(panel, rows.numpy(), wrong.numpy())
            panel.set(title=topic, xticks=[], yticks=[])
        panels[0].set_ylabel(name)
        line(name, *(f"{100 * ratio:.1f}" for ratio in (*ratios, np.mean(ratios), np.mean(by_chance))))
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(plot, dpi=80)


def _draw(panel, rows: np.ndarray, wrong: np.ndarray) -> None:
    points = TSNE(perplexity=min(30, len(rows) / 4), random_state=0).fit_transform(rows)
    for label, kept, colour, marker in (("true", ~wrong, "tab:blue", "o"), ("false", wrong, "tab:red", "x")):
        panel.scatter(*points[kept].T, s=14, c=colour, marker=marker, label=label)
    fitted = LogisticRegression().fit(points, wrong)
    normal = fitted.coef_[0]
    on_boundary = -fitted.intercept_[0] * normal / (normal @ normal)
    panel.autoscale(False)
    panel.set(
        xlim=1.15 * np.array([points[:, 0].min(), points[:, 0].max()]),
        ylim=1.15 * np.array([points[:, 1].min(), points[:, 1].max()]),
    )
    panel.axline(on_boundary, on_boundary + np.array([-normal[1], normal[0]]), c="black", ls="--", lw=0.8)
