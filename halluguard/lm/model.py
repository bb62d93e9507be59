"""One local model, shared by everything in the process that names it."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor

from halluguard.errors import InputError
from halluguard.lm.attention import attend_in_blocks
from halluguard.lm.batching import Batcher
from halluguard.lm.decoding import Completion, Line, decode
from halluguard.lm.hardware import choose_device, choose_precision, has_cpu_bf16, has_vector_bf16
from halluguard.lm.kernels import PrepackedLinear, replace_linears
from halluguard.lm.loading import decoder_layers, fetch, load_network, loading_from
from halluguard.lm.lora import Lora
from halluguard.lm.names import PINNED_REVISIONS, Precision
from halluguard.lm.packing import Tokens, Tree, TreeStates, can_pack
from halluguard.lm.passes import OUTPUT, Passes
from halluguard.lm.recent import shared_length
from halluguard.lm.tokens import Tokenizer


class Generation(NamedTuple):
    text: str
    prompt_tokens: int
    new_tokens: int
    truncated: bool = False
    """The model had not finished when it reached `max_tokens`."""


class _YieldingPasses(Passes):
    """A large tree takes many passes, and short requests need not wait for them all."""

    def __init__(self, network: Any, batcher: Batcher) -> None:
        super().__init__(network)
        self._batcher = batcher

    def _forward(self, layers: Sequence[int], **inputs: Any) -> Tensor:
        self._batcher.give_way()
        return super()._forward(layers, **inputs)


class LocalModel:
    """Loads its weights on first use, and only as deep as it has been asked to read.

    Safe under threads: only the batcher's thread touches the network, and concurrent calls share its passes.
    """

    def __init__(self, name: str, revision: str | None, device: torch.device, precision: Precision) -> None:
        self.name, self.revision, self.device, self.precision = name, revision, device, precision
        self._folder = fetch(name, revision)
        with loading_from(self._folder):
            self.config: Any = transformers.AutoConfig.from_pretrained(self._folder)
        self.tokenizer = Tokenizer(self._folder)
        self.loaded_layers = 0
        self.loads_whole = False
        """Set by a user that reads shallow first and deep later, which would otherwise load twice."""
        self._loaded: tuple[Any, Passes] | None = None
        self._endings: list[int] = []
        self._pass_tokens = 0
        self._batcher = Batcher()

    def read(self, prefix: Tokens, trees: Sequence[Tree], layers: Sequence[int]) -> list[TreeStates]:
        """Return the hidden states of every tree, each read behind `prefix`, whose cache is kept."""
        longest = max(
            (len(tree.trunk) + max(map(len, tree.branches), default=0) for tree in trees), default=0
        )
        self._require_room(len(prefix) + longest)
        depth = self.config.num_hidden_layers if OUTPUT in layers else max(layers)
        return self._batcher.run(
            lambda together: self._load(depth)[1].read(prefix, together, layers),
            trees,
            [tree.size for tree in trees],
            kind=("read", tuple(prefix), tuple(layers)),
            budget=self._budget(depth),
            may_pause=True,
        )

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

        @torch.no_grad()
        def score() -> list[Tensor]:
            head = self._load(self.config.num_hidden_layers)[0].get_output_embeddings()
            return [
                -torch.nn.functional.cross_entropy(head(states).float(), wanted, reduction="none")
                for states, wanted in zip(torch.cat(predictors).split(256), targets.split(256), strict=True)
            ]

        scores = self._batcher.run_alone(score, len(targets))
        by_branch = iter(torch.cat(scores).cpu().split([len(branch) for branch in branches]))
        return [[next(by_branch) for _ in tree.branches] for tree in trees]

    def generate(
        self, messages: Sequence[Mapping[str, str]], *, max_tokens: int = 256, temperature: float = 0.0
    ) -> Generation:
        """Answer a conversation of `role` and `content` strings. Concurrent calls are decoded together."""
        prompt = self.tokenizer.encode_chat(messages)
        self._require_room(len(prompt) + max_tokens)
        if can_pack(self.config):
            earlier = self.tokenizer.encode_chat([*messages[:-1], {**messages[-1], "content": ""}])
            shared = shared_length(prompt[:-1], earlier)
            if len(prompt) - shared > self._budget(self.config.num_hidden_layers):
                shared = len(prompt) - 1  # A prefix is read a piece at a time, and a line all at once.
            line = Line(prompt[shared:], max_tokens=max_tokens, temperature=temperature)
            new = self._decode(prompt[:shared], [line], self._ends_reply)[0].tokens
        else:
            write = partial(self._generate_alone, prompt, max_tokens, temperature)
            new = self._batcher.run_alone(write, len(prompt) + max_tokens)
        return Generation(self.tokenizer.decode(new), len(prompt), len(new), not self._ends_reply(new[-1]))

    def complete_lines(
        self, prefix: Tokens, lines: Sequence[Line], adapter: Lora | None = None
    ) -> list[Completion]:
        """Continue each prompt greedily to the end of its line. No other call ever sees `adapter`."""
        if not lines:
            return []
        self._require_room(
            len(prefix) + max(len(line.prompt) + len(line.draft) + line.max_tokens for line in lines)
        )
        return self._decode(prefix, lines, self.tokenizer.ends_line, adapter)

    def _decode(
        self, prefix: Tokens, lines: Sequence[Line], ends: Callable[[int], bool], adapter: Lora | None = None
    ) -> list[Completion]:
        depth = self.config.num_hidden_layers
        # This work never pauses, because whatever ran meanwhile would see the adapter.
        return self._batcher.run(
            lambda together: decode(*self._load(depth), together, ends, adapter),
            [(tuple(prefix), line) for line in lines],
            # A prefix is not read again, but its cache takes room.
            [len(prefix) // 8 + len(line.prompt) + len(line.draft) for line in lines],
            kind=(ends, adapter),
            # Each step of decoding reads only a few tokens of each line, so more lines fit.
            budget=2 * self._budget(depth),
        )

    def _generate_alone(self, prompt: Tokens, max_tokens: int, temperature: float) -> list[int]:
        """Only transformers knows the caches of models that cannot be packed."""
        ids = torch.tensor([prompt], device=self.device)
        output = self._load(self.config.num_hidden_layers)[0].generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=max_tokens,
            pad_token_id=self.tokenizer.pretrained.eos_token_id,
            **({"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}),
        )
        return list(output[0, len(prompt) :].tolist())

    def _ends_reply(self, token: int) -> bool:
        return token in self._endings

    def _require_room(self, tokens: int) -> None:
        limit = getattr(self.config, "max_position_embeddings", tokens)
        if tokens > limit:
            raise InputError(
                f"{self.name} reads {limit:,} tokens at most, not {tokens:,}: shorten the input."
            )

    def _budget(self, depth: int) -> int:
        """The tokens of one pass, which only a loaded network knows."""
        if not self._pass_tokens:
            self._pass_tokens = self._batcher.run_alone(lambda: self._load(depth)[1].budget, 0)
        return self._pass_tokens

    def _load(self, depth: int) -> tuple[Any, Passes]:
        """For the batcher's thread only."""
        if depth > self.config.num_hidden_layers:
            raise InputError(f"{self.name} has {self.config.num_hidden_layers} layers, so no layer {depth}.")
        if self._loaded is None or self.loaded_layers < depth:
            self._loaded = None  # Free the shallower copy first.
            depth = self.config.num_hidden_layers if self.loads_whole else depth
            network = load_network(self._folder, depth, self.device, self.precision)
            if self.precision == "bf16" and has_cpu_bf16(self.device):
                replace_linears(decoder_layers(network), PrepackedLinear)
            if network.dtype == torch.bfloat16 and has_vector_bf16(self.device):
                attend_in_blocks(network)
            declared = torch.tensor(network.generation_config.eos_token_id or []).flatten().tolist()
            self._endings = [*declared, self.tokenizer.pretrained.eos_token_id]
            self._loaded, self.loaded_layers = (network, _YieldingPasses(network, self._batcher)), depth
        return self._loaded


_shared: dict[tuple[str, str | None, torch.device, Precision], LocalModel] = {}
_shared_lock = threading.Lock()


def shared_model(
    name: str, *, revision: str | None = None, device: str | None = None, precision: Precision | None = None
) -> LocalModel:
    """Return the process's one copy of a Hugging Face model or model folder."""
    chosen = choose_device(device)
    key = (name, revision or PINNED_REVISIONS.get(name), chosen, choose_precision(chosen, precision, name))
    if key not in _shared:
        with _shared_lock:
            if key not in _shared:
                _shared[key] = LocalModel(*key)
    return _shared[key]
