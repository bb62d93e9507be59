"""Tiny random models of several architectures, with a tokenizer that loads at once."""

from functools import cache

import tokenizers
import torch
import transformers

_TEXT = "Decide whether each statement is true. Statement: Question: Answer: Prediction: Correct: Source:"
_SHAPE = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "vocab_size": 400}
_COMMON = {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0, "max_position_embeddings": 2048}
ARCHITECTURES = {
    "llama": {"intermediate_size": 48, "num_key_value_heads": 1},
    "qwen2": {"intermediate_size": 48, "num_key_value_heads": 1},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 16, "init_std": 0.2},
    "gemma": {"intermediate_size": 48, "num_key_value_heads": 1, "head_dim": 16},
    "gemma2": {"intermediate_size": 48, "num_key_value_heads": 1, "head_dim": 16, "sliding_window": 8},
    "phi": {"intermediate_size": 48},
    "phi3": {"intermediate_size": 48},
}


@cache
def _tokenizer():
    bpe = tokenizers.ByteLevelBPETokenizer()
    words = [_TEXT, "It is the and of in a was True red green room"]
    bpe.train_from_iterator(words, 400, min_frequency=1, show_progress=False, special_tokens=["<s>"])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(bpe.to_str()),
        eos_token="<s>",
        chat_template="{% for message in messages %}{{ message.content }}\n{% endfor %}",
    )


def save_tiny(folder, architecture="llama", seed=0, **changes):
    torch.manual_seed(seed)
    settings = _SHAPE | _COMMON | {"initializer_range": 0.2} | ARCHITECTURES[architecture] | changes
    config = transformers.AutoConfig.for_model(architecture, **settings)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    _tokenizer().save_pretrained(folder)
    return str(folder)
