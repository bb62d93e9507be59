"""The paper's experiments. Each prints its tables."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from torch import Tensor

from benchmarks.paper.scoring import Table, held_out, probed
from benchmarks.paper.sets import Protocol
from benchmarks.paper.setting import Setting
from halluguard.detect.baselines import states
from halluguard.detect.baselines.classifiers import best_threshold, mass_mean
from halluguard.detect.method import Head
from halluguard.detect.plan import Task
from halluguard.detect.scorer import Scorer
from halluguard.detect.training.demonstrations import Prompt
from halluguard.detect.training.sweep import candidates
from halluguard.lm.passes import OUTPUT
from halluguard.results import Basis

_PAPER_TRIPLETS = 4


def fast(setting: Setting, title: str, protocol: Protocol, heads: Sequence[Head]) -> Table:
    read = states.prompted(
        setting.states, setting.fixed, protocol.items, setting.layers, ("cue", "last", "mean")
    )
    table = Table(title, protocol)
    for head in heads:
        poolings = read.values() if head == Head.POOLED else [read["cue"]]
        table.add(f"fast, {head} head", probed(protocol, head, *poolings))
    return table


def shipped(setting: Setting, table: Table, protocol: Protocol) -> None:
    """The knowledge probe as it is, cut at a risk of one half."""
    if setting.shipped is None:
        return
    tasks = [Task(states.request(item).claim, Basis.KNOWLEDGE, item.question) for item in protocol.items]
    ordered = sorted(tasks, key=lambda task: task.claim.statement)
    scored = {
        task: found
        for step in Scorer(setting.shipped, setting.states).score(ordered)
        for task, found in step.items()
    }
    risks = np.array([setting.shipped.calibration.risk([scored[task].score]) for task in tasks])
    table.add("shipped probe", risks - 0.5)


def literal(setting: Setting, table: Table, protocol: Protocol) -> None:
    prompt = setting.prompt(_PAPER_TRIPLETS, literal=True)
    read = states.prompted(setting.states, prompt, protocol.items, [*setting.layers, OUTPUT])["cue"]
    table.add("literal recipe", probed(protocol, Head.MLP, read[:, -1:]))
    table.add("literal prompt, fast layers, linear head", probed(protocol, Head.LINEAR, read[:, :-1]))


def without_triplets(
    prefix: str, view: Callable[..., Tensor], setting: Setting, table: Table, protocol: Protocol
) -> None:
    """MM and SAPLMA read the last layer, as in the paper, and then the layers of the fast setting."""
    read = view(setting.states, protocol.items, [*setting.layers, OUTPUT])
    for layers, chosen in (("last layer", read[:, -1:]), ("fast layers", read[:, :-1])):
        table.add(f"{prefix}MM, {layers}", held_out(protocol, chosen, mass_mean))
        table.add(f"{prefix}SAPLMA, {layers}", probed(protocol, Head.MLP, chosen))


def surprise(setting: Setting, table: Table, protocol: Protocol) -> None:
    table.add("LN-PP", held_out(protocol, states.surprise(setting.states, protocol.items), best_threshold))


def standard_icl(setting: Setting, table: Table, protocol: Protocol) -> None:
    table.add("standard ICL, linear head", _linear(setting, states.without_feedback(setting.fixed), protocol))


def judge(setting: Setting, table: Table, protocol: Protocol) -> None:
    table.add("LLM-as-judge", states.judge(setting.states, setting.fixed, protocol.items))


METHODS: dict[str, Callable[[Setting, Table, Protocol], None]] = {
    "literal": literal,
    "saplma": partial(without_triplets, "", states.bare),
    "prism": partial(without_triplets, "PRISM-", states.prism),
    "ln-pp": surprise,
    "icl": standard_icl,
    "judge": judge,
}


def pooling(setting: Setting, protocol: Protocol) -> None:
    read = states.prompted(
        setting.states, setting.fixed, protocol.items, setting.layers, list(states.POOLINGS)
    )
    table = Table("Pooling, linear head", protocol)
    for name, pooled in read.items():
        table.add(name, probed(protocol, Head.LINEAR, pooled))


def layers(setting: Setting, protocol: Protocol) -> None:
    tried = [*candidates(setting.model.config.num_hidden_layers)[:-1], OUTPUT]
    read = states.prompted(setting.states, setting.fixed, protocol.items, tried)["cue"]
    table = Table("Layer, linear head", protocol)
    for layer, chosen in zip(tried, read.unbind(1), strict=True):
        table.add("last" if layer == OUTPUT else str(layer), probed(protocol, Head.LINEAR, chosen))


def triplets(setting: Setting, protocol: Protocol) -> None:
    table = Table("Triplets, linear head", protocol)
    by_count = [(k, 0.5) for k in (0, 2, 4, 6, 8)]
    for k, ratio in [*by_count, *((_PAPER_TRIPLETS, ratio) for ratio in (0, 0.25, 0.75, 1))]:
        prompt = setting.prompt(k, ratio)
        corrections = sum(shown.is_correction for shown in prompt.demonstrations)
        table.add(f"k = {k}, {corrections} wrong", _linear(setting, prompt, protocol))


def _linear(setting: Setting, prompt: Prompt, protocol: Protocol) -> np.ndarray:
    read = states.prompted(setting.states, prompt, protocol.items, setting.layers)["cue"]
    return probed(protocol, Head.LINEAR, read)
