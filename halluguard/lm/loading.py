"""Fetch a model's files and build as many of its layers as are needed."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError, safe_open

from halluguard.errors import ModelError, SetupError
from halluguard.lm.bitsandbytes_import import import_bitsandbytes
from halluguard.lm.hardware import compute_dtype
from halluguard.lm.hub import download
from halluguard.lm.kernels import convert_to_int8
from halluguard.lm.names import Precision

_FILES = ["*config.json", "model*.safetensors*", "tokenizer*", "special_tokens_map.json", "*.jinja"]
_OLDER_TOKENIZER = ["vocab.json", "merges.txt"]
_LAYER_NUMBER = re.compile(r"\.(\d+)\.")


def fetch(name: str, revision: str | None) -> Path:
    """Return the folder that holds the model, downloading it on first use."""
    if Path(name).is_dir():
        return Path(name)
    folder = download(name, revision, _FILES, needed=["model*.safetensors", "tokenizer*"], what="model")
    if not any(folder.glob("tokenizer.*")):
        download(name, folder.name, _FILES + _OLDER_TOKENIZER, needed=_OLDER_TOKENIZER, what="model")
    return folder


@contextmanager
def loading_from(folder: Path) -> Iterator[None]:
    """Keep transformers' load reports out of the caller's output, and turn its errors into one line."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity(logging.ERROR)
    previous_hook = transformers.logging.set_tqdm_hook(
        lambda factory, args, options: factory(*args, **options | {"disable": True})
    )
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise ModelError(
            f"The model in {folder} does not fit on the device: use precision 4bit, or a smaller model."
        ) from error
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise SetupError(f"Cannot load the model in {folder}: {cause} Download it again.") from error
    finally:
        transformers.logging.set_tqdm_hook(previous_hook)
        transformers.logging.set_verbosity(verbosity)


def load_network(folder: Path, depth: int, device: torch.device, precision: Precision) -> Any:
    """Build the causal model in `folder` with its first `depth` layers."""
    dtype = computes_in = compute_dtype(device, precision)
    with loading_from(folder):
        config = transformers.AutoConfig.from_pretrained(folder)
        if precision == "int8" and config.dtype == torch.bfloat16:
            dtype = config.dtype  # Widening the weights before they are quantised would double peak memory.
        config.num_hidden_layers = depth
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:depth]
        options: dict[str, Any] = {"config": config, "dtype": dtype, "device_map": {"": device}}
        architecture: Any = transformers.MODEL_FOR_CAUSAL_LM_MAPPING.get(type(config), None)
        if architecture is None:
            raise ModelError(f"The model in {folder} is a {config.model_type}: use a causal language model.")
        if precision == "4bit":
            import_bitsandbytes()
            options["quantization_config"] = transformers.BitsAndBytesConfig(  # type: ignore[no-untyped-call]
                load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
            )
            return architecture.from_pretrained(folder, use_safetensors=True, **options).eval()
        weights = _read_weights(folder, depth, device, dtype)
        network, report = architecture.from_pretrained(
            None, state_dict=weights, output_loading_info=True, **options
        )
    if report["missing_keys"]:
        raise ModelError(
            f"The safetensors weights in {folder} are incomplete: download the model again, "
            "or convert it if it has only .bin files."
        )
    weights.clear()
    if precision == "int8":
        convert_to_int8(decoder_layers(network), computes_in)
        if dtype != computes_in:
            network.float()
    return network.eval().requires_grad_(False)


def _read_weights(folder: Path, depth: int, device: torch.device, dtype: torch.dtype) -> dict[str, Any]:
    # transformers maps the whole file while it converts it, which adds half as much again to peak memory.
    weights = {}
    for path in sorted(folder.glob("model*.safetensors")):
        with safe_open(path, framework="pt", backend="pread") as file:
            for key in file.keys():  # noqa: SIM118
                layer = _LAYER_NUMBER.search(key)
                if layer is None or int(layer[1]) < depth:
                    weights[key] = file.get_tensor(key).to(device, dtype)
    return weights


def decoder_layers(network: Any) -> torch.nn.ModuleList:
    return next(module for module in network.modules() if isinstance(module, torch.nn.ModuleList))
