"""One local model, shared by everything in the process that names it."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor

from halluguard.errors import InputError
from halluguard.lm.decoding import Completion, Line, decode
from halluguard.lm.hardware import choose_device, choose_precision
from halluguard.lm.loading import fetch, load_network, loading_from
from halluguard.lm.lora import Lora
from halluguard.lm.names import PINNED_REVISIONS, Precision
from halluguard.lm.packing import Tokens, Tree, TreeStates
from halluguard.lm.passes import OUTPUT, Passes
from halluguard.lm.tokens import Tokenizer


class Generation(NamedTuple):
    text: str
    prompt_tokens: int
    new_tokens: int
    truncated: bool = False
    """The model had not finished when it reached `max_tokens`."""


class LocalModel:
    """Loads its weights on first use, and only as deep as it has been asked to read. Safe under threads."""

    def __init__(self, name: str, revision: str | None, device: torch.device, precision: Precision) -> None:
        self.name, self.revision, self.device, self.precision = name, revision, device, precision
        self._folder = fetch(name, revision)
        with loading_from(self._folder):
            self.config: Any = transformers.AutoConfig.from_pretrained(self._folder)
        self.tokenizer = Tokenizer(self._folder)
        self.loaded_layers = 0
        self._loaded: tuple[Any, Passes] | None = None
        self._lock = threading.Lock()

    def read(self, prefix: Tokens, trees: Sequence[Tree], layers: Sequence[int]) -> list[TreeStates]:
        """Return the hidden states of every tree, each read behind `prefix`, whose cache is kept.

        Every pass but generation goes through here, so this is where requests can be batched.
        """
        longest = max(
            (len(tree.trunk) + max(map(len, tree.branches), default=0) for tree in trees), default=0
        )
        self._require_room(len(prefix) + longest)
        with self._using(self.config.num_hidden_layers if OUTPUT in layers else max(layers)) as (_, passes):
            return passes.read(prefix, trees, layers)

    def log_probs(self, prefix: Tokens, trees: Sequence[Tree]) -> list[list[Tensor]]:
        """Return the log-probability of each token of each branch. No trunk may be empty."""
        # A branch's last token predicts nothing that is asked for, so it is not read.
        inputs = [Tree(tree.trunk, [branch[:-1] for branch in tree.branches]) for tree in trees]
        predictors = [
            torch.cat([states.trunk[-1:], branch])[:, 0]
            for states in self.read(prefix, inputs, [OUTPUT])
            for branch in states.branches
        ]
        branches = [branch for tree in trees for branch in tree.branches]
        if not branches:
            return [[] for _ in trees]
        targets = torch.tensor([token for branch in branches for token in branch], device=self.device)
        with self._using(self.config.num_hidden_layers) as (network, _), torch.no_grad():
            head = network.get_output_embeddings()
            scores = [
                -torch.nn.functional.cross_entropy(head(states).float(), wanted, reduction="none")
                for states, wanted in zip(torch.cat(predictors).split(256), targets.split(256), strict=True)
            ]
        by_branch = iter(torch.cat(scores).cpu().split([len(branch) for branch in branches]))
        return [[next(by_branch) for _ in tree.branches] for tree in trees]

    def generate(
        self, messages: Sequence[Mapping[str, str]], *, max_tokens: int = 256, temperature: float = 0.0
    ) -> Generation:
        """Answer a conversation of `role` and `content` strings."""
        prompt = self.tokenizer.encode_chat(messages)
        self._require_room(len(prompt) + max_tokens)
        ids = torch.tensor([prompt], device=self.device)
        sampling = {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
        with self._using(self.config.num_hidden_layers) as (network, _):
            output = network.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                max_new_tokens=max_tokens,
                pad_token_id=self.tokenizer.pretrained.eos_token_id,
                **sampling,
            )
            endings = torch.tensor(network.generation_config.eos_token_id or []).flatten().tolist()
        new = output[0, len(prompt) :].tolist()
        truncated = len(new) == max_tokens and new[-1] not in endings
        return Generation(self.tokenizer.decode(new), len(prompt), len(new), truncated)

    def complete_lines(
        self, prefix: Tokens, lines: Sequence[Line], adapter: Lora | None = None
    ) -> list[Completion]:
        """Continue each prompt greedily to the end of its line. No other call ever sees `adapter`."""
        if not lines:
            return []
        self._require_room(
            len(prefix) + max(len(line.prompt) + len(line.draft) + line.max_tokens for line in lines)
        )
        with self._using(self.config.num_hidden_layers) as (network, passes):
            return decode(network, passes, prefix, lines, self.tokenizer.ends_line, adapter)

    def _require_room(self, tokens: int) -> None:
        limit = getattr(self.config, "max_position_embeddings", tokens)
        if tokens > limit:
            raise InputError(
                f"{self.name} reads {limit:,} tokens at most, not {tokens:,}: shorten the input."
            )

    @contextmanager
    def _using(self, depth: int) -> Iterator[tuple[Any, Passes]]:
        if depth > self.config.num_hidden_layers:
            raise InputError(f"{self.name} has {self.config.num_hidden_layers} layers, so no layer {depth}.")
        with self._lock:
            if self._loaded is None or self.loaded_layers < depth:
                self._loaded = None  # Free the shallower copy first.
                network = load_network(self._folder, depth, self.device, self.precision)
                self._loaded, self.loaded_layers = (network, Passes(network)), depth
            yield self._loaded


_shared: dict[tuple[str, str | None, torch.device, Precision], LocalModel] = {}
_shared_lock = threading.Lock()


def shared_model(
    name: str, *, revision: str | None = None, device: str | None = None, precision: Precision | None = None
) -> LocalModel:
    """Return the process's one copy of a Hugging Face model or model folder."""
    chosen = choose_device(device)
    key = (name, revision or PINNED_REVISIONS.get(name), chosen, choose_precision(chosen, precision))
    if key not in _shared:
        with _shared_lock:
            if key not in _shared:
                _shared[key] = LocalModel(*key)
    return _shared[key]
