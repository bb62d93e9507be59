"""Semantic entropy of the model's own answers to each question."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
import torch

from benchmarks.paper.scoring import Table
from benchmarks.paper.sets import Protocol
from benchmarks.paper.setting import Setting
from halluguard.detect.baselines.entropy import semantic_entropy
from halluguard.detect.training.examples import position
from halluguard.storage import write_whole
from halluguard.verify.scorers.encoder import shared_encoder

NLI_MODEL = "cross-encoder/nli-deberta-v3-small"
_MOST_TOKENS = 24


def entropy(setting: Setting, table: Table, protocol: Protocol, samples: int) -> None:
    """It scores a question, so both answers to one get the same score. Only its AUROC means anything."""
    encoder = shared_encoder(NLI_MODEL, "AutoModelForSequenceClassification", None, None, None)

    def entails(premise: str, hypothesis: str) -> bool:
        [(_, logits, _)] = encoder.read([(premise, hypothesis)])
        return encoder.config.id2label[int(logits.argmax())] == "entailment"

    @cache
    def of(question: str) -> float:
        return semantic_entropy(question, _answers(setting, question, samples), entails)

    rows = zip(protocol.items, protocol.parts, strict=True)
    table.add(
        "semantic entropy",
        np.array([of(item.question) if part in protocol.tested else 0 for item, part in rows]),
    )


def _answers(setting: Setting, question: str, samples: int) -> list[str]:
    model = setting.model
    seed = int(2**48 * position(repr((model.name, model.revision, model.precision, question, samples))))
    path = setting.cache / "answers" / f"{seed}.json"
    if not path.exists():
        torch.manual_seed(seed)
        messages = [{"role": "user", "content": f"Answer in one short sentence. {question}"}]
        draw = partial(model.generate, max_tokens=_MOST_TOKENS, temperature=1)
        with ThreadPoolExecutor(samples) as pool:
            drawn = [generation.text for generation in pool.map(draw, [messages] * samples)]
        write_whole(path, json.dumps(drawn).encode())
    return json.loads(path.read_text())
