"""Fit the stage classifier on the frozen model's hidden states."""

import random
from collections.abc import Callable, Sequence

import torch
from safetensors.torch import load, save
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from halluguard.lm.model import LocalModel
from halluguard.refine.classifier import TAG_SIZES, Network, read_clues, read_states
from halluguard.refine.training.checkpoint import Checkpoint
from halluguard.refine.training.lessons import UNKNOWN, Lesson

TEXTS_A_CHECKPOINT = 256
_EPOCHS = 5
_TEXTS_A_STEP = 32
_LEARNING_RATE = 2e-3
_WEIGHT_DECAY = 0.3
# A missed word costs more than a missed capital, and is rarer.
_WRONG_WORD_WEIGHT = 4


def layers_for(depth: int) -> list[int]:
    """Spelling shows early and sense later. The pass ends five eighths of the way up."""
    return sorted({max(1, round(depth * eighths / 8)) for eighths in (1.5, 3.25, 5)})


def read_lessons(
    model: LocalModel,
    lessons: Sequence[Lesson],
    checkpoint: Callable[[int], Checkpoint],
    progress: Callable[[int, int], object],
) -> list[Tensor]:
    """Reading is the slow part, so each batch of states is kept until the run is over."""
    layers, states = layers_for(model.config.num_hidden_layers), []
    for start in range(0, len(lessons), TEXTS_A_CHECKPOINT):
        texts = [lesson.text for lesson in lessons[start : start + TEXTS_A_CHECKPOINT]]
        done, saved = checkpoint(start).load()
        if not done:
            saved = {str(at): rows for at, rows in enumerate(read_states(model, layers, texts))}
            checkpoint(start).save(len(texts), saved)
        states += [saved[str(at)] for at in range(len(texts))]
        progress(len(states), len(lessons))
    return states


def fit(lessons: Sequence[Lesson], states: Sequence[Tensor], seed: int, start: bytes | None = None) -> bytes:
    """Return the network's weights. From `start`, it moves gently, so that a few lessons do not undo it."""
    torch.manual_seed(seed)
    network = Network(states[0].shape[1])
    if start:
        network.load_state_dict(load(start))
    else:
        sample = torch.cat(list(states[:1000])).float()
        network.mean, network.scale = sample.mean(0), sample.std(0).clamp_min(1e-3)
    clues = [read_clues(lesson.text) for lesson in lessons]
    tags = [torch.tensor(lesson.tags()) for lesson in lessons]
    draw = random.Random(seed)
    order = [at for _ in range(_EPOCHS) for at in draw.sample(range(len(lessons)), len(lessons))]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)
    for first in range(0, len(order), _TEXTS_A_STEP):
        batch = order[first : first + _TEXTS_A_STEP]
        stages, logits = network([states[at] for at in batch], [clues[at] for at in batch])
        loss = cross_entropy(stages, torch.tensor([lessons[at].stage for at in batch])) / 2
        (loss + _tag_loss(logits, torch.cat([tags[at] for at in batch]))).backward()
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (0.1 if start else 1) * (1 - first / len(order))
        optimiser.step()
        optimiser.zero_grad()
    return save({name: tensor.half() for name, tensor in network.state_dict().items()})


def _tag_loss(logits: Tensor, labels: Tensor) -> Tensor:
    wrong, cases, marks = logits.split(TAG_SIZES, dim=1)
    known = labels[:, 0] != UNKNOWN
    loss = binary_cross_entropy_with_logits(wrong[known, 0], labels[known, 0].float(), reduction="sum")
    loss = _WRONG_WORD_WEIGHT * loss + cross_entropy(cases, labels[:, 1], reduction="sum")
    return (loss + cross_entropy(marks, labels[:, 2], reduction="sum")) / len(labels)
