"""The base model with its adapters, each loaded when a prompt first needs it."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from halluguard.errors import ModelError
from halluguard.lm.names import Precision
from halluguard.refine.adapters import Adapters, shape_of, shipped
from halluguard.refine.diagnosis import Diagnosis
from halluguard.refine.tasks import PREFIXES, Task, ask

if TYPE_CHECKING:
    from halluguard.lm.lora import Lora
    from halluguard.lm.model import LocalModel
    from halluguard.refine.classifier import Classifier

_SPARE_TOKENS = 28


class Order(NamedTuple):
    text: str
    context: str = ""
    draft: str | None = None
    """What the adapter will probably write; by default the text itself."""
    first_choice: int = 0


class Proposal(NamedTuple):
    text: str
    """Empty if the adapter did not come to an end."""
    log_probs: list[float]
    ends: list[int]
    """Where in the text each token ends."""

    def up_to(self, offset: int) -> list[float]:
        return [log_prob for log_prob, end in zip(self.log_probs, self.ends, strict=True) if end <= offset]


class Models:
    def __init__(
        self, adapters: str | Path | None, model: str | None, device: str | None, precision: Precision | None
    ) -> None:
        self._own = None if adapters is None else Adapters.load(Path(adapters).expanduser())
        self._name, self._device, self._precision = model, device, precision

    @property
    def adapters(self) -> Adapters:
        return self._own or shipped()

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.adapters.description()).encode()).hexdigest()[:16]

    @cached_property
    def base(self) -> "LocalModel":
        from halluguard.lm.model import shared_model

        name = self._name or self.adapters.model
        revision = self.adapters.revision if name == self.adapters.model else None
        model = shared_model(name, revision=revision, device=self._device, precision=self._precision)
        if shape_of(model.config) != self.adapters.shape:
            raise ModelError(
                f"The adapters are for {self.adapters.model}, not {name}: make some with `halluguard train`."
            )
        model.loads_whole = True
        return model

    def diagnose(self, texts: Sequence[str]) -> list[Diagnosis]:
        return self._classifier.diagnose(texts) if texts else []

    def propose(self, task: Task, orders: Sequence[Order]) -> list[Proposal]:
        """Return what the adapter writes for each order. Nothing in it has been checked."""
        if not orders:
            return []
        from halluguard.lm.decoding import Line

        tokenizer, lines = self.base.tokenizer, []
        for text, context, draft, first_choice in orders:
            expected = tokenizer.encode(f" {text}\n" if draft is None else draft)
            prompt = tokenizer.encode(ask(task, text, context))
            lines.append(Line(prompt, expected, len(expected) + _SPARE_TOKENS, first_choice))
        prefix = [*tokenizer.start, *tokenizer.encode(PREFIXES[task])]
        proposals = []
        for done in self.base.complete_lines(prefix, lines, self._rewriter):
            ends = [len(tokenizer.decode(done.tokens[: at + 1]).lstrip()) for at in range(len(done.tokens))]
            line = tokenizer.decode(done.tokens).partition("\n")[0].strip()
            proposals.append(Proposal(line if done.ended else "", done.log_probs, ends))
        return proposals

    @cached_property
    def _classifier(self) -> "Classifier":
        from halluguard.refine.classifier import Classifier

        return Classifier(self.base, self.adapters.classifier_layers, self.adapters.classifier)

    @cached_property
    def _rewriter(self) -> "Lora":
        from safetensors.torch import load

        from halluguard.lm.lora import Lora

        return Lora(load(self.adapters.rewriter))
