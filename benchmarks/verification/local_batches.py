"""Generate with a local model in batches, which on a CPU is several times faster than one reply at a time."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import takewhile

import torch
from transformers import DynamicCache

from halluguard.lm.loading import fetch, load_network
from halluguard.lm.model import shared_model
from halluguard.lm.names import Precision

_network = cache(load_network)


@torch.no_grad()
def generate(
    name: str,
    precision: Precision | None,
    conversations: Sequence[Sequence[Mapping[str, str]]],
    temperatures: Sequence[float],
    max_tokens: int,
) -> list[list[str]]:
    """Answer each conversation once at each temperature. Prompts, and what they share, are read once."""
    model = shared_model(name, device="cpu", precision=precision)
    network = _network(
        fetch(name, model.revision), model.config.num_hidden_layers, model.device, model.precision
    )
    prompts = [model.tokenizer.encode_chat(messages) for messages in conversations]
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    past = DynamicCache(config=network.config)
    network(torch.tensor([shared]), cache=past, logits_to_keep=1)
    past.batch_repeat_interleave(len(prompts))

    longest = max(map(len, prompts))
    ids = torch.tensor([[0] * (longest - len(prompt)) + prompt[len(shared) :] for prompt in prompts])
    mask = torch.tensor(
        [[1] * len(shared) + [0] * (longest - len(p)) + [1] * (len(p) - len(shared)) for p in prompts]
    )

    def next_logits(ids: torch.Tensor) -> torch.Tensor:
        positions = (mask.cumsum(1) - 1)[:, -ids.shape[1] :]
        return network(ids, attention_mask=mask, position_ids=positions, cache=past, logits_to_keep=1).logits[
            :, 0
        ]

    each = len(temperatures)
    logits = next_logits(ids).repeat_interleave(each, 0)
    past.batch_repeat_interleave(each)
    mask, heat = mask.repeat_interleave(each, 0), torch.tensor(list(temperatures) * len(prompts))
    written: list[list[int]] = [[] for _ in heat]
    rows, draws = torch.arange(len(heat)), torch.Generator().manual_seed(sum(map(sum, prompts)))
    for count in range(1, max_tokens + 1):
        best, tokens = logits.float().topk(50)  # The cut that transformers makes by default.
        chances = (best / heat[rows, None].clamp_min(1e-6)).softmax(1)
        tokens = tokens.gather(1, chances.multinomial(1, generator=draws))
        going = (tokens[:, 0] != model.tokenizer.pretrained.eos_token_id).nonzero()[:, 0]
        rows, tokens = rows[going], tokens[going]
        for row, token in zip(rows.tolist(), tokens[:, 0].tolist(), strict=True):
            written[row].append(token)
        if not len(rows) or count == max_tokens:
            break
        if len(going) < len(mask):
            past.batch_select_indices(going)
        mask = torch.cat([mask[going], torch.ones_like(tokens)], dim=1)
        logits = next_logits(tokens)
    texts = [model.tokenizer.decode(tokens).strip() for tokens in written]
    return [texts[start : start + each] for start in range(0, len(texts), each)]
