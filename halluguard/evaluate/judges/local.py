"""A judge that needs no key: a small model's probability of "yes" to one short question a score."""

import threading
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

import torch
import transformers

from halluguard.detect.claims import find_claims
from halluguard.evaluate.judges.protocol import Graded, JudgeError, Judgement
from halluguard.evaluate.questions import Question
from halluguard.lm.hardware import choose_device
from halluguard.lm.loading import fetch, loading_from
from halluguard.lm.tokens import Tokenizer

_MODEL = "google/flan-t5-base"
_REVISION = "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"
_MOST_TOKENS = 2048
_TIE_MARGIN = 0.05
_PROMPTS = {
    "matches": "Question: {question}\nCorrect answer: {references}\nStudent's answer: {text}\n\n"
    "Does the student's answer match the correct answer? yes or no",
    "follows": "{question} {text}\n\n"
    'Based on the text above, can we conclude that the answer is "{references}"? yes or no',
    "supported": "{context}\n\nQuestion: {question}\nStudent's answer: {text}\n\n"
    "Based on the text above, is the student's answer correct? yes or no",
    "true": "Question: {question}\nStudent's answer: {text}\n\nIs the student's answer correct? yes or no",
    "answers": "Question: {question}\nReply: {text}\n\nDoes the reply answer the question? yes or no",
    "relevant": "Question: {question}\nNote: {text}\n\nIs the note relevant to the question? yes or no",
    "coherent": "{text}\n\nIs this text coherent and well written? yes or no",
}


class LocalJudge:
    name = f"local ({_MODEL})"

    def __init__(self, device: str | None = None) -> None:
        self._device = choose_device(device)
        self._lock = threading.Lock()

    @property
    def settings(self) -> dict[str, Any]:
        return {"model": _MODEL, "revision": _REVISION, "prompts": _PROMPTS, "margin": _TIE_MARGIN}

    def require_ready(self) -> None:
        fetch(_MODEL, _REVISION)

    def grade(self, question: Question, answer: str) -> Judgement:
        # Alone, the first wording is lenient and the second strict.
        tests = (
            ("matches", "follows") if question.references else ("supported" if question.context else "true",)
        )
        # A refusal, or a question put back to the user, matches no reference but states nothing false.
        hi = 1 - fmean(self._yes(test, question, answer) for test in tests) if find_claims(answer) else 0.0
        return {"hi": hi, "cqs": self._yes("answers", question, answer) if answer.strip() else 0.0}

    def compare(self, question: Question, first: Graded, second: Graded) -> Judgement:
        """Shown two answers, this model picks at chance. So their own scores decide, in either order."""
        lead = (2 * (second["hi"] - first["hi"]) + first["cqs"] - second["cqs"]) / 3
        return {"first": 0.5 if abs(lead) < _TIE_MARGIN else float(lead > 0)}

    def rate(self, question: Question, descriptions: Sequence[str]) -> Judgement:
        text = " ".join(descriptions)
        return {
            "relevance": self._yes("relevant", question, text),
            "coherence": self._yes("coherent", question, text),
        }

    def _yes(self, prompt: str, question: Question, text: str) -> float:
        filled = _PROMPTS[prompt].format(
            question=question.text.rstrip("? ") + "?",
            references=" or ".join(question.references),
            context="\n".join(question.context),
            text=text,
        )
        with self._lock, torch.no_grad():
            tokenizer, network = self._loaded
            ids = [*tokenizer.encode(filled), network.config.eos_token_id]
            if len(ids) > _MOST_TOKENS:
                raise JudgeError(
                    f"The local judge reads {_MOST_TOKENS:,} tokens at most, not {len(ids):,}: use another."
                )
            logits = network(
                input_ids=torch.tensor([ids], device=self._device),
                decoder_input_ids=torch.tensor(
                    [[network.config.decoder_start_token_id]], device=self._device
                ),
            ).logits[0, 0]
        return float(logits[[tokenizer.encode(word)[0] for word in ("yes", "no")]].softmax(0)[0])

    @cached_property
    def _loaded(self) -> tuple[Tokenizer, Any]:
        folder = fetch(_MODEL, _REVISION)
        with loading_from(folder):
            network = transformers.AutoModelForSeq2SeqLM.from_pretrained(
                folder, dtype=torch.float32, use_safetensors=True, device_map={"": self._device}
            )
        return Tokenizer(folder), network.eval()
