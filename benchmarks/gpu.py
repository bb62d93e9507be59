"""Time features and training for all of True-False on a GPU, as in the ReFL paper's Table 4.

python -m benchmarks.gpu [DATA] [--model ID] [--precision 4bit]

Without --model, it writes 13 GB of random weights in the shape of LLaMA2-7B to a temporary folder.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
import transformers

from benchmarks.paper import sets
from benchmarks.paper.scoring import line, probed
from halluguard.detect.baselines.states import prompted
from halluguard.detect.method import Head
from halluguard.detect.training import own_sets
from halluguard.detect.training.cache import DEFAULT_CACHE
from halluguard.detect.training.demonstrations import choose_prompt
from halluguard.detect.training.downloads import download
from halluguard.lm.model import LocalModel, shared_model
from halluguard.lm.names import SMALL_MODEL
from halluguard.lm.packing import Tree
from halluguard.lm.passes import OUTPUT

Outcome = TypeVar("Outcome")
_LLAMA2_7B = {
    "hidden_size": 4096,
    "intermediate_size": 11008,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
}


def write_random_model(folder: str, device: str) -> None:
    """Llama 2's tokenizer is gated, so SmolLM2's stands in."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), max_position_embeddings=4096, **_LLAMA2_7B)
    with torch.device(device):
        transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def timed(
    model: LocalModel, work: Callable[..., Outcome], *arguments: object, **options: object
) -> tuple[Outcome, float]:
    start = time.perf_counter()
    outcome = work(*arguments, **options)
    torch.get_device_module(model.device).synchronize()
    return outcome, time.perf_counter() - start


def measure(model: LocalModel, protocol: sets.Protocol) -> None:
    """Features go through every layer, and training is one probe for each left-out topic."""

    def features() -> dict[str, torch.Tensor]:
        prompt = choose_prompt(model, own_sets.demonstration_pool("knowledge"), 4)
        return prompted(model, prompt, protocol.items, [OUTPUT], ("cue", "last", "mean"))

    timed(model, model.read, [], [Tree([0], [])], [OUTPUT])  # Loading the weights is not counted.
    name = torch.cuda.get_device_name(model.device) if model.device.type == "cuda" else model.device
    print(f"{len(protocol.items):,} statements, {model.precision}, {name}. The paper: 68.4 s + 60.5 s.\n")
    line("run", "head", "features, s", "training, s", "total, s")
    for run in ("first, with compiling", "second", "third"):
        read, reading = timed(model, features)
        for head in Head:
            poolings = read.values() if head == Head.POOLED else [read["cue"]]
            _, training = timed(model, probed, protocol, head, *poolings, seeds=1)
            line(run, head, *(f"{seconds:.1f}" for seconds in (reading, training, reading + training)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="without it, the set is downloaded")
    parser.add_argument("--model")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--precision")
    options = parser.parse_args()
    if options.device.startswith("cuda") and not torch.cuda.is_available():
        parser.error("this machine has no CUDA device")
    data = options.data or DEFAULT_CACHE / "data"
    if not options.data:
        download("statements/true_false", data)
    protocol = sets.true_false(data)
    with tempfile.TemporaryDirectory() as folder:
        if not options.model:
            write_random_model(folder, options.device)
        measure(
            shared_model(options.model or folder, device=options.device, precision=options.precision),
            protocol,
        )


if __name__ == "__main__":
    main()
