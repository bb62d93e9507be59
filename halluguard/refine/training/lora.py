"""Instruction-tune a LoRA adapter, on 4-bit weights (QLoRA) or on full ones."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import DynamicCache
from transformers.pytorch_utils import Conv1D

from halluguard.errors import InputError
from halluguard.lm.bitsandbytes_import import import_bitsandbytes
from halluguard.lm.kernels import convert_to_int8
from halluguard.lm.loading import decoder_layers, fetch, load_network
from halluguard.lm.model import LocalModel
from halluguard.lm.packing import Tree, can_pack, in_passes, pack
from halluguard.refine.tasks import PREFIXES, Task
from halluguard.refine.training.checkpoint import Checkpoint
from halluguard.refine.training.examples import Example
from halluguard.refine.training.settings import Settings

_WARM_UP = 0.05
_DIVERGED = "The training has diverged: lower the learning rate, and start again in a new folder."
_PEFT_PREFIX = "base_model.model."

Progress = Callable[[int, int, float], object]
"""Takes the steps done, the steps in all, and the last loss."""


class Batch(NamedTuple):
    """In each tree, the trunk is given and the one branch is to be learnt."""

    task: Task
    trees: list[Tree]


def tune(
    model: LocalModel,
    examples: Sequence[Example],
    settings: Settings,
    checkpoint: Checkpoint,
    progress: Progress,
    start: Mapping[str, Tensor] | None = None,
) -> dict[str, Tensor]:
    """Return the adapter's weights in fp16, under the names that `lm.lora.Lora` reads."""
    batches = _batches(model, examples, settings)
    done, saved = checkpoint.load()
    if done < len(batches):
        student = _Student(model, settings)
        student.restore(saved or start or {})
        for step, batch in enumerate(batches[done:], done + 1):
            share = step / (len(batches) + 1)
            loss = student.learn(batch, settings.learning_rate * min(share / _WARM_UP, 1 - share))
            if step % settings.checkpoint_every == 0 or step == len(batches):
                checkpoint.save(step, saved := student.state())
            progress(step, len(batches), loss)
    weights = {name: tensor.half() for name, tensor in saved.items() if name.endswith(("lora_A", "lora_B"))}
    if not all(weight.isfinite().all() for weight in weights.values()):
        raise InputError(_DIVERGED)
    return weights


def _batches(model: LocalModel, examples: Sequence[Example], settings: Settings) -> list[Batch]:
    trees: dict[Task, list[Tree]] = {task: [] for task in Task}
    for example in examples:
        given, wanted = map(model.tokenizer.encode, example.given_and_wanted())
        trees[example.task].append(Tree(given, [wanted]))
    draw, batches = random.Random(settings.seed), []
    for _ in range(settings.epochs):
        epoch = [
            Batch(task, group)
            for task, own in trees.items()
            for group in in_passes(draw.sample(own, len(own)), settings.batch_tokens)
        ]
        batches += draw.sample(epoch, len(epoch))
    return batches


def _keep_differentiable(network: torch.nn.Module) -> None:
    """Outside training mode, some CPUs get a 4-bit kernel that silently passes no gradient."""
    from bitsandbytes.nn.modules import Linear4bit

    for module in network.modules():
        if isinstance(module, Linear4bit):
            module.train()


class _Student:
    """A private copy of the model, so that training never touches the one that serves requests."""

    def __init__(self, model: LocalModel, settings: Settings) -> None:
        depth = model.config.num_hidden_layers
        frozen = max(0, depth - settings.layers)
        precision = "fp32" if model.precision == "int8" else model.precision
        network = load_network(fetch(model.name, model.revision), depth, model.device, precision)
        layers = decoder_layers(network)
        if model.precision == "int8":
            # No gradient flows below the first adapted layer, so those can use kernels that have none.
            convert_to_int8(layers[:frozen])
        if model.precision == "4bit":
            _keep_differentiable(network)
        adapted = set(layers[frozen:].modules())
        targets = [
            name
            for name, module in network.named_modules()
            if module in adapted and hasattr(module, "weight") and not list(module.children())
            if any(hasattr(module, size) for size in ("in_features", "nx"))
        ]
        if not targets:
            raise InputError(f"{model.name} has no linear layers to adapt: choose another model.")
        import_bitsandbytes()  # Before peft does.
        import peft

        torch.manual_seed(settings.seed)
        # With alpha equal to the rank, the update is just B times A.
        config = peft.LoraConfig(
            r=settings.rank,
            lora_alpha=settings.rank,
            target_modules=targets,
            fan_in_fan_out=any(isinstance(module, Conv1D) for module in adapted),
        )
        self._peft, self._network = peft.get_peft_model(network, config), network
        self._weights = {
            name.removeprefix(_PEFT_PREFIX).removesuffix(".default.weight"): weight
            for name, weight in self._peft.named_parameters()
            if weight.requires_grad
        }
        self._optimiser = torch.optim.AdamW(self._weights.values(), betas=(0.9, 0.98), weight_decay=0.0)
        self._prefixes = {
            task: [*model.tokenizer.start, *model.tokenizer.encode(text)] for task, text in PREFIXES.items()
        }
        self._caches: dict[Task, list[tuple[Tensor, Tensor]]] = {}

    def learn(self, batch: Batch, rate: float) -> float:
        read = self._read_packed if can_pack(self._network.config) else self._read_apart
        rows = read(batch)
        predictors = [row[len(tree.trunk) - 1 : -1] for row, tree in zip(rows, batch.trees, strict=True)]
        logits = self._network.get_output_embeddings()(torch.cat(predictors)).float()
        loss = torch.nn.functional.cross_entropy(
            logits, self._tensor([token for tree in batch.trees for token in tree.branches[0]])
        )
        if not loss.isfinite():
            raise InputError(_DIVERGED)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._weights.values(), 1.0)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()
        self._optimiser.zero_grad()
        return loss.item()

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"{name}/{key}": value
            for name, weight in self._weights.items()
            for key, value in self._optimiser.state[weight].items()
        }
        return {name: tensor.detach().cpu() for name, tensor in (self._weights | moments).items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for key, tensor in state.items():
            name, _, moment = key.partition("/")
            weight = self._weights[name]
            if moment:
                self._optimiser.state[weight][moment] = tensor.to(weight.device if tensor.dim() else "cpu")
            else:
                weight.data.copy_(tensor)

    def _read_packed(self, batch: Batch) -> Sequence[Tensor]:
        """As at inference, the prefix is read once and without the adapter."""
        prefix = self._prefixes[batch.task]
        if batch.task not in self._caches:
            with self._peft.disable_adapter(), torch.no_grad():
                cache: Any = DynamicCache()
                self._network.base_model(input_ids=self._tensor([prefix]), cache=cache, use_cache=True)
            self._caches[batch.task] = [(layer.keys, layer.values) for layer in cache.layers]
        inputs = pack(batch.trees, len(prefix)).inputs(self._network)
        output = self._network.base_model(**inputs, cache=DynamicCache(self._caches[batch.task]))
        rows: Sequence[Tensor] = output.last_hidden_state[0].split([tree.size for tree in batch.trees])
        return rows

    def _read_apart(self, batch: Batch) -> Sequence[Tensor]:
        prefix = self._prefixes[batch.task]
        rows = (self._tensor([[*prefix, *tree.trunk, *tree.branches[0]]]) for tree in batch.trees)
        outputs = (self._network.base_model(input_ids=row, use_cache=False) for row in rows)
        return [output.last_hidden_state[0, len(prefix) :] for output in outputs]

    def _tensor(self, ids: Sequence[Any]) -> Tensor:
        return torch.tensor(ids, device=self._network.device)
