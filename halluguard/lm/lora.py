"""A LoRA adapter that is added to a shared model for the length of one call, and never merged into it."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import Tensor
from torch.nn.functional import linear

from halluguard.errors import ModelError


class Lora:
    """`weights` holds `MODULE.lora_A` and `MODULE.lora_B` for each module whose output gains B A x."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        modules = {name.rpartition(".")[0] for name in weights}
        self._pairs = {name: (weights[f"{name}.lora_A"], weights[f"{name}.lora_B"]) for name in modules}

    @contextmanager
    def applied(self, network: Any) -> Iterator[None]:
        """Every pass of `network` sees the adapter meanwhile, so the caller must hold the model's lock."""
        with ExitStack() as hooks:
            for name in self._pairs:
                try:
                    module = network.get_submodule(name)
                except AttributeError:
                    raise ModelError(
                        f"The model has no {name}: use the one that the adapter is for."
                    ) from None
                hooks.enter_context(module.register_forward_hook(partial(self._add, name)))
            yield

    def _add(self, name: str, _module: object, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        down, up = self._pairs[name]
        down, up = self._pairs[name] = down.to(output), up.to(output)
        return output + linear(linear(inputs[0].to(output), down), up)
