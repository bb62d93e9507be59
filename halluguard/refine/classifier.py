"""The stage classifier: a small network on the model's hidden states, from one pass that stops early."""

from bisect import bisect_left
from collections.abc import Sequence

import torch
from safetensors.torch import load
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from halluguard.lm.model import LocalModel
from halluguard.lm.packing import Tree
from halluguard.refine.clues import CLUES, chunks_of, clues_of
from halluguard.refine.diagnosis import CASES, MARKS, Diagnosis, Tag
from halluguard.refine.sabotage import STAGES
from halluguard.refine.tasks import PROOFREAD

TAG_SIZES = [1, len(CASES), len(MARKS)]
_WIDTH = 96
_MEMORY = 64


class Network(nn.Module):
    """The model reads left to right, so a recurrent layer brings each word what follows it."""

    mean: Tensor
    scale: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.from_states, self.from_clues = nn.Linear(features, _WIDTH), nn.Linear(CLUES, _WIDTH)
        self.recurrent = nn.GRU(_WIDTH + CLUES, _MEMORY, bidirectional=True)
        self.tags = nn.Linear(2 * _MEMORY, sum(TAG_SIZES))
        self.stages = nn.Linear(2 * _MEMORY, len(STAGES))
        self.dropout = nn.Dropout(0.3)

    def forward(self, states: Sequence[Tensor], clues: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the logits `[texts, stages]` and `[rows of all texts, tag sizes]`."""
        sizes, known = [len(rows) for rows in clues], torch.cat(list(clues))
        standard = ((torch.cat(list(states)).float() - self.mean) / self.scale).clamp(-5, 5)
        words = nn.functional.gelu(self.from_states(standard) / 2 + self.from_clues(known))
        packed = pack_sequence(
            list(torch.cat([self.dropout(words), known], 1).split(sizes)), enforce_sorted=False
        )
        padded = pad_packed_sequence(self.recurrent(packed)[0], batch_first=True, padding_value=-1)[0]
        rows = padded[torch.arange(padded.shape[1]) < torch.tensor(sizes)[:, None]]
        return self.stages(self.dropout(padded.amax(1))), self.tags(self.dropout(rows))


def read_states(model: LocalModel, layers: Sequence[int], texts: Sequence[str]) -> list[Tensor]:
    """Return `[chunks + 1, features]` for each text: at each word's last token, then at the line's end."""
    tokenizer = model.tokenizer
    encodings = [tokenizer.encode_with_offsets(f" {text}\n") for text in texts]
    prefix = [*tokenizer.start, *tokenizer.encode(f"{PROOFREAD}Q:")]
    read = model.read(prefix, [Tree(encoding.ids, []) for encoding in encodings], layers)
    rows = []
    for text, encoding, states in zip(texts, encodings, read, strict=True):
        ends = [end - 1 for _, end in encoding.offsets[:-1]]
        places = [bisect_left(ends, chunk.word_end) for chunk in chunks_of(text)]
        rows.append(states.trunk[[*places, len(ends)]].flatten(1).clamp(-6e4, 6e4).half().cpu())
    return rows


def read_clues(text: str) -> Tensor:
    return torch.tensor([*clues_of(chunks_of(text)), [0.0] * CLUES])


class Classifier:
    def __init__(self, model: LocalModel, layers: Sequence[int], weights: bytes) -> None:
        self._model, self._layers = model, layers
        self._network = Network(len(layers) * model.config.hidden_size).eval()
        self._network.load_state_dict(load(weights))

    def diagnose(self, texts: Sequence[str]) -> list[Diagnosis]:
        clues = [read_clues(text) for text in texts]
        with torch.no_grad():
            stages, tags = self._network(read_states(self._model, self._layers, texts), clues)
        wrong, cases, marks = tags.split(TAG_SIZES, dim=1)
        all_tags = map(Tag, wrong[:, 0].tolist(), cases.softmax(1).tolist(), marks.softmax(1).tolist())
        return [
            Diagnosis(chances, [chunk.start for chunk in chunks_of(text)], [next(all_tags) for _ in rows])
            for text, chances, rows in zip(texts, stages.softmax(1).tolist(), clues, strict=True)
        ]
