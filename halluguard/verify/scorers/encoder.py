"""An encoder model for the NLI and BERTScore scorers. Importing this loads torch."""

import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import torch
import transformers

from halluguard.errors import InputError
from halluguard.lm.hardware import choose_device, choose_precision, compute_dtype
from halluguard.lm.kernels import convert_to_int8
from halluguard.lm.loading import decoder_layers, fetch, loading_from
from halluguard.lm.names import Precision

_BATCH = 16
_MOST_TOKENS = 512
_loading = threading.Lock()


class Encoder:
    def __init__(
        self, name: str, kind: str, layers: int | None, device: str | None, precision: Precision | None
    ) -> None:
        if precision == "4bit":
            raise InputError("An encoder does not run at 4 bits: use int8, or leave the precision unset.")
        chosen, folder = choose_device(device), fetch(name, None)
        precision = choose_precision(chosen, precision)
        depth = {} if layers is None else {"num_hidden_layers": layers}
        with loading_from(folder):
            config = transformers.AutoConfig.from_pretrained(folder)
            if layers is not None and layers > config.num_hidden_layers:
                raise InputError(f"{name} has {config.num_hidden_layers} layers, so no layer {layers}.")
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                folder, split_special_tokens=True
            )
            network = getattr(transformers, kind).from_pretrained(
                folder, dtype=compute_dtype(chosen, precision), use_safetensors=True, **depth
            )
        self._network = network.to(chosen).eval().requires_grad_(False)
        if precision == "int8":
            convert_to_int8(decoder_layers(network), network.dtype)
        self.config = network.config
        self._lock = threading.Lock()

    def read(self, rows: Sequence[tuple[str, ...]]) -> Iterator[tuple[tuple[str, ...], Any, torch.Tensor]]:
        """Yield each distinct text or pair, the model's first output for it, and a mask of its own tokens."""
        ordered = sorted(dict.fromkeys(rows), key=lambda row: sum(map(len, row)))
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            columns = [
                [text.encode(errors="replace").decode() for text in texts]
                for texts in zip(*batch, strict=True)
            ]
            with self._lock:
                inputs = self._tokenizer(
                    *columns,
                    padding=True,
                    truncation=True,
                    max_length=min(self._tokenizer.model_max_length, _MOST_TOKENS),
                    return_special_tokens_mask=True,
                    return_tensors="pt",
                )
                own = inputs.pop("special_tokens_mask") == 0
                outputs = self._network(**inputs.to(self._network.device))[0].float().cpu()
            yield from zip(batch, outputs, own, strict=True)


_cached = cache(Encoder)


def shared_encoder(
    name: str, kind: str, layers: int | None, device: str | None, precision: Precision | None
) -> Encoder:
    with _loading:
        return _cached(name, kind, layers, device, precision)
