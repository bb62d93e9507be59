"""Real training, on tiny random models."""

import gzip
import json
from pathlib import Path

import pytest
import tokenizers
import torch
import transformers
from safetensors.torch import load

from halluguard import InputError, ModelError, Refiner
from halluguard.lm.decoding import Line
from halluguard.lm.lora import Lora
from halluguard.lm.model import shared_model
from halluguard.refine.adapters import Adapters
from halluguard.refine.tasks import PREFIXES, Task, ask
from halluguard.refine.training import Material, Settings, train

PAIRS = [
    {"prompt": "wher is it", "target": "Where is it?"},
    {"prompt": "boiling eggs", "target": "How do I boil eggs?"},
    {"prompt": "and he", "target": "Who is Bo?", "history": [{"role": "user", "content": "I met Bo."}]},
]


def tiny(folder, config):
    text = tokenizers.ByteLevelBPETokenizer()
    text.train_from_iterator(
        PREFIXES.values(), 600, min_frequency=1, special_tokens=["<end>"], show_progress=False
    )
    backend = tokenizers.Tokenizer.from_str(text.to_str())
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<end>").save_pretrained(folder)
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    config = transformers.LlamaConfig(
        vocab_size=600, hidden_size=64, intermediate_size=64, num_hidden_layers=2, num_attention_heads=2
    )
    return tiny(tmp_path_factory.mktemp("llama"), config)


def gain_from_training(folder):
    """How much likelier the saved adapter makes the first pair's target, in nats, at inference."""
    adapters = Adapters.load(Path(folder))
    model = shared_model(adapters.model)
    encode = model.tokenizer.encode
    line = Line(encode(ask(Task.REPAIR, "wher is it")), encode(" Where is it?\n"), 1)
    before, after = (
        model.complete_lines(encode(PREFIXES[Task.REPAIR]), [line], adapter)[0].draft_log_prob
        for adapter in (None, Lora(load(adapters.rewriter)))
    )
    return after - before


def test_qlora_trains_on_four_bit_weights_and_the_refiner_loads_the_result(halluguard, llama, monkeypatch):
    from bitsandbytes.nn import Linear4bit

    passes, forward = [], Linear4bit.forward
    monkeypatch.setattr(
        Linear4bit, "forward", lambda self, x: passes.append(x.requires_grad) or forward(self, x)
    )
    Path("pairs.json").write_text(json.dumps(PAIRS))
    outcome = halluguard(
        "train", "pairs.json", "--out", "mine", "--model", llama, "--epochs", "4", "--learning-rate", "0.01"
    )
    assert (outcome.status, outcome.out) == (0, "Saved. Use it with --adapters mine\n")
    assert "Rewriter" in outcome.err and "loss" in outcome.err and "Classifier" in outcome.err
    assert any(passes)
    assert gain_from_training("mine") > 1
    assert sorted(path.suffix for path in Path("mine").iterdir()) == [".json", ".safetensors", ".safetensors"]
    (result,) = halluguard("refine", "why is `teh` sky so bleu", "--adapters", "mine", "--json").objects
    assert result["text"].startswith("Why") and "`teh`" in result["text"]
    assert "holds adapters already" in halluguard("train", "pairs.json", "--out", "mine").complaint
    with pytest.raises(ModelError, match="The adapters are for"):
        Refiner(model=llama).refine("whcih one is it")


def test_qlora_takes_the_step_that_plain_lora_takes(llama, tmp_path):
    """Gradients must flow through the 4-bit weights too, and not only round them."""

    def first_step(precision):
        train(Material.of(PAIRS[:1], "pairs"), tmp_path / precision, Settings(llama, precision))
        weights = load(Adapters.load(tmp_path / precision).rewriter)
        return {name: weight.float().flatten() for name, weight in weights.items() if name.endswith("lora_B")}

    quantised, full = first_step("4bit"), first_step("fp32")
    agreement = {name: float(torch.cosine_similarity(quantised[name], full[name], 0)) for name in full}
    assert min(agreement.values()) > 0.5, agreement


def test_weights_too_large_to_store_are_not_saved(llama, tmp_path):
    with pytest.raises(InputError, match="lower the learning rate"):
        train(Material.of(PAIRS[:1], "pairs"), tmp_path, Settings(llama, None, learning_rate=1e9))
    assert not (tmp_path / "adapters.json").exists()


def test_plain_lora_on_clean_text_for_a_model_that_cannot_be_packed(halluguard, tmp_path):
    config = transformers.GPT2Config(vocab_size=600, n_embd=32, n_layer=2, n_head=2)
    model = tiny(tmp_path / "gpt2", config)
    Path("clean.txt").write_text("Where is it?\n\nWhere is it, then?\n")
    options = ["--model", model, "--lora", "--epochs", "8", "--learning-rate", "0.01"]
    assert halluguard("train", "clean.txt", "--out", "mine", *options).status == 0
    assert gain_from_training("mine") > 0.5


def test_a_stopped_run_resumes_and_ends_with_the_same_weights(llama, tmp_path):
    material, settings = Material.of(PAIRS, "pairs"), Settings(llama, None, epochs=2, checkpoint_every=2)
    train(material, tmp_path / "straight", settings)

    def stop(phase, done, total, loss):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(material, tmp_path / "stopped", settings, progress=stop)
    with pytest.raises(ModelError, match="no adapters"):
        Refiner(adapters=tmp_path / "stopped")
    with pytest.raises(ValueError, match="other data"):
        train(Material.of(PAIRS[:2], "pairs"), tmp_path / "stopped", settings)
    steps = []
    train(material, tmp_path / "stopped", settings, progress=lambda phase, done, *_: steps.append(done))
    assert steps[:4] == [3, 4, 5, 6]
    assert Adapters.load(tmp_path / "stopped") == Adapters.load(tmp_path / "straight")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.txt",
            f"Prompt\tTarget\thistory\nand he\tWho is Bo?\t{PAIRS[2]['history']}\n\t\t[]\n".encode("utf-16"),
        ),
        ("a.txt.gz", gzip.compress(b"Who is Bo?\n\n" + b"a" * 1001)),
    ],
    ids=["a spreadsheet's text", "lines"],
)
def test_a_bad_row_is_named_and_the_others_are_learnt(halluguard, monkeypatch, name, content):
    learnt = []
    monkeypatch.setattr(
        "halluguard.refine.training.train", lambda given, *_, **__: learnt.extend(given.examples)
    )
    Path(name).write_bytes(content)
    outcome = halluguard("train", name, "--out", "mine")
    assert outcome.status == 1 and "line 3 is left out" in outcome.err
    assert [example.target for example in learnt] == ["Who is Bo?"]


@pytest.mark.parametrize(
    ("content", "options", "advice"),
    [
        ("question,answer\na,b\n", [], "or 'term' and 'description', or 'text'"),
        ("prompt,target\na b,\n", [], "line 2: no text in 'target'"),
        ("prompt,target,history\na,b,oops\n", [], "history is not a JSON list"),
        (f"text\n{'a' * 1001}\n", [], "keep it to 1,000"),
        ("text\nWhy?\n", ["--epochs", "0"], "epochs must be above 0"),
        ("text\nWhy?\n", ["--seed", "9" * 30], "seed must"),
        ("text\nWhy?\n", ["--rank", "4"], "train from scratch"),
        ("term,description\nViT,A model.\n", ["--from-scratch"], "nothing to learn from"),
        ("text\nWhy?\n", ["--out", "."], "taken by other files"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_get_one_line_before_any_training(halluguard, content, options, advice):
    Path("rows.csv").write_text(content)
    assert advice in halluguard("train", "rows.csv", "--out", "mine", *options).complaint
    assert not Path("mine").exists()
