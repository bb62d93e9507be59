"""Simpler ways to score the same claims. Each gives one number for each claim; higher means wrong."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
import transformers
from safetensors import safe_open

from halluguard import Basis, Detector
from halluguard.detect.features import read_tasks
from halluguard.detect.plan import Task
from halluguard.detect.reader import Reader
from halluguard.detect.sentences import Sentence
from halluguard.detect.words import meaningful_terms
from halluguard.lm.kernels import convert_to_int8
from halluguard.lm.loading import fetch
from halluguard.lm.passes import OUTPUT

NLI_MODEL = "cross-encoder/nli-deberta-v3-small"


def word_overlap(task: Task, question: str) -> float:
    """The share of the claim's words that a passage lacks. With no evidence, the question is the passage."""
    terms = meaningful_terms(task.claim.statement)
    if task.index is None:
        passages = [meaningful_terms(question)]
    else:
        passages = task.index.passage_terms
        passages = passages if task.basis == Basis.SAMPLES else [set().union(*passages)]
    return fmean(len(terms - passage) / max(len(terms), 1) for passage in passages)


def label_logits(detector: Detector, tasks: Sequence[Task]) -> dict[Task, float]:
    """The model's own logit of "False" less that of "True", in the very prompt that the probe reads."""
    probe = detector.probes[tasks[0].basis]
    model = detector.model_for(probe)
    (true,), (false,) = model.tokenizer.encode(" True"), model.tokenizer.encode(" False")
    with safe_open(fetch(probe.model.name, probe.model.revision) / "model.safetensors", "pt") as file:
        head = file.get_slice("model.embed_tokens.weight")  # SmolLM2 ties its head to its embeddings.
        direction = head[false].float() - head[true].float()
    steps = read_tasks(Reader(model, probe.demonstrations, [OUTPUT]), tasks)
    return {task: float(reading.cue[0].float() @ direction) for step in steps for task, reading in step}


class Nli:
    """Against a document, the chance that it does not entail the claim; otherwise, that it contradicts it."""

    def __init__(self, cache: Path, basis: Basis, int8: bool) -> None:
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(NLI_MODEL)
        self._model = transformers.AutoModelForSequenceClassification.from_pretrained(
            NLI_MODEL, dtype=torch.float32
        )
        if int8:
            convert_to_int8(self._model.base_model.encoder)
        self._path = cache / f"nli-{basis}-{'int8' if int8 else 'fp32'}.json"
        self._known = json.loads(self._path.read_text()) if self._path.exists() else {}

    def score(self, questions: dict[Task, str]) -> dict[Task, float]:
        pairs = {
            task: [
                json.dumps([premise, task.claim.statement]) for premise in closest_premises(task, question)
            ]
            for task, question in questions.items()
        }
        self._read(sorted({key for keys in pairs.values() for key in keys} - self._known.keys(), key=len))
        label = self._model.config.label2id
        scores = {}
        for task, keys in pairs.items():
            chances = torch.tensor([self._known[key] for key in keys])
            entails, contradicts = chances[:, label["entailment"]], chances[:, label["contradiction"]]
            found = 1 - entails if task.basis == Basis.CONTEXT else contradicts / (contradicts + entails)
            scores[task] = float(found.mean())
        return scores

    def _read(self, keys: list[str]) -> None:
        for start in range(0, len(keys), 8):
            batch = keys[start : start + 8]
            premises, claims = map(list, zip(*map(json.loads, batch), strict=True))
            inputs = self._tokenizer(
                premises, claims, padding=True, truncation=True, max_length=512, return_tensors="pt"
            )
            with torch.no_grad():
                self._known |= zip(batch, self._model(**inputs).logits.softmax(1).tolist(), strict=True)
        self._path.write_text(json.dumps(self._known))


def closest_premises(task: Task, question: str) -> list[str]:
    """The three closest sentences of a document, the two closest of each sample, or else the question."""
    if task.index is None or task.window is None:
        return [question]
    ranked = task.index.ranked(task.window, task.claim)

    def in_order(chosen: list[Sentence]) -> str:
        return " ".join(sentence.text for sentence in task.window.sentences if sentence in chosen)

    if task.basis == Basis.CONTEXT:
        return [in_order(ranked[:3])]
    samples = sorted({sentence.passage for sentence in ranked})
    return [in_order([found for found in ranked if found.passage == sample][:2]) for sample in samples]
