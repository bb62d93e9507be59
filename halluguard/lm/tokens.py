"""Tokenizing that is safe under threads and never turns a user's text into control tokens."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tokenizers
import transformers

from halluguard.lm.loading import loading_from

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTENT_SLOT = "\ue000"


class Encoding(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        with loading_from(folder):
            self.pretrained: Any = transformers.AutoTokenizer.from_pretrained(folder)
        # Two fixed copies, because switching one tokenizer's options gives other threads wrong ids.
        source = self.pretrained.backend_tokenizer.to_str()
        self._for_text, self._for_templates = (tokenizers.Tokenizer.from_str(source) for _ in range(2))
        for copy in (self._for_text, self._for_templates):
            copy.no_truncation()
            copy.no_padding()
        self._for_text.encode_special_tokens = True
        marked = self._for_templates.encode("a").ids
        self.start: list[int] = marked[:1] if marked[0] == self.pretrained.bos_token_id else []
        """What the model expects before any text."""

    def encode(self, text: str) -> list[int]:
        return self.encode_with_offsets(text).ids

    def encode_with_offsets(self, text: str) -> Encoding:
        encoded = self._for_text.encode(_LONE_SURROGATE.sub("\ufffd", text), add_special_tokens=False)
        return Encoding(encoded.ids, encoded.offsets)

    def encode_chat(self, messages: Sequence[Mapping[str, str]]) -> list[int]:
        """Apply the chat template, up to where the assistant speaks."""
        slots = [{"role": message["role"], "content": _CONTENT_SLOT} for message in messages]
        template = self.pretrained.apply_chat_template(slots, tokenize=False, add_generation_prompt=True)
        contents = [message["content"] for message in messages]
        ids: list[int] = []
        for frame, content in zip(template.split(_CONTENT_SLOT), [*contents, ""], strict=True):
            ids += self._for_templates.encode(frame, add_special_tokens=False).ids + self.encode(content)
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._for_templates.decode(list(ids)))

    def ends_line(self, token: int) -> bool:
        return token == self.pretrained.eos_token_id or "\n" in self.decode([token])
