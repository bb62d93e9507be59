import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers

from halluguard.errors import InputError, ModelError
from halluguard.lm.loading import fetch
from halluguard.lm.model import LocalModel, shared_model
from halluguard.lm.packing import Tree, can_pack
from halluguard.lm.passes import Passes

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def model():
    return shared_model(TINY, device="cpu", precision="fp32")


def trees_for(model):
    encode = model.tokenizer.encode
    return [
        Tree(
            encode(" The canal was dug in 1804."),
            [encode(" It is old."), encode(" Barges still use it daily.")],
        ),
        Tree([], [encode(" Salt dissolves.")]),
        Tree(
            encode(" The tide came in and went out." * 60), [encode(" It is wet."), encode(" Twice a day.")]
        ),
    ]


def assert_same_as_separate_passes(model, folder, layer):
    prefix, trees = model.tokenizer.encode("Notes follow."), trees_for(model)
    plain = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32, num_hidden_layers=layer + 1)
    for tree, states in zip(trees, model.read(prefix, trees, [layer]), strict=True):
        for branch, read in zip(tree.branches, states.branches, strict=True):
            with torch.no_grad():
                alone = plain(torch.tensor([[*prefix, *tree.trunk, *branch]]), output_hidden_states=True)
            expected = alone.hidden_states[layer][0, len(prefix) :]
            torch.testing.assert_close(torch.cat([states.trunk, read])[:, 0], expected, atol=2e-3, rtol=1e-3)


def test_packed_states_equal_separate_passes(model):
    assert can_pack(model.config)
    assert_same_as_separate_passes(model, TINY, layer=6)


def test_sliding_window_model_takes_the_batched_path(tmp_path):
    torch.manual_seed(0)
    config = transformers.MistralConfig(
        vocab_size=49152, hidden_size=32, intermediate_size=64, num_hidden_layers=3, num_attention_heads=4,
        num_key_value_heads=2, sliding_window=4, initializer_range=0.5,
    )  # fmt: skip
    transformers.MistralForCausalLM(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(TINY).save_pretrained(tmp_path)
    model = LocalModel(str(tmp_path), None, CPU, "fp32")
    assert not can_pack(model.config)
    assert_same_as_separate_passes(model, tmp_path, layer=2)


def test_only_the_layers_asked_for_are_loaded():
    model = LocalModel(TINY, None, CPU, "fp32")
    assert model.loaded_layers == 0
    shallow = model.read([], trees_for(model)[:1], [3])
    assert model.loaded_layers == 3
    deeper = model.read([], trees_for(model)[:1], [3, 5])
    assert model.loaded_layers == 5
    torch.testing.assert_close(deeper[0].trunk[:, :1], shallow[0].trunk)


def test_threads_get_their_own_results(model):
    def read(number):
        tree = Tree([], [model.tokenizer.encode(f"Room {number} is free.")])
        return model.read(model.tokenizer.encode(f"Floor {number % 6}."), [tree], [2 + number % 3])[
            0
        ].branches[0]

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(read, range(18)))
    torch.testing.assert_close(together, [read(number) for number in range(18)])


def test_short_reads_share_a_pass_in_the_middle_of_a_long_one(model, monkeypatch):
    long = Tree(list(range(100, 1000)), [[7, 8]])
    shorts = [Tree([20 + number], [[30 + number, 40]]) for number in range(4)]
    other = LocalModel(TINY, None, CPU, "fp32")
    alone = [other.read([], [tree], [1]) for tree in (long, *shorts)]
    sizes, forward, waiting = [], Passes._forward, []

    def let_the_short_ones_arrive(passes, layers, **inputs):
        sizes.append(inputs["input_ids"].shape[1])
        if len(sizes) == 1:
            waiting.extend(pool.submit(model.read, [], [tree], [1]) for tree in shorts)
            while len(model._batcher) < 5:
                time.sleep(0.001)
        return forward(passes, layers, **inputs)

    monkeypatch.setattr(Passes, "_forward", let_the_short_ones_arrive)
    with ThreadPoolExecutor(4) as pool:
        together = [model.read([], [long], [1]), *(future.result() for future in waiting)]
    assert sizes == [384, 12, 384, 132, 2]
    torch.testing.assert_close(together, alone, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(("precision", "likeness"), [("bf16", 0.999), ("int8", 0.99), ("4bit", 0.9)])
def test_other_precisions_stay_near_fp32(model, precision, likeness):
    if precision == "int8" and not torch.cpu.get_capabilities().get("avx2"):
        pytest.skip("int8 needs an x86 CPU")
    trees = trees_for(model)[:1]
    states = LocalModel(TINY, None, CPU, precision).read([], trees, [4])[0].branches[1].float()
    assert (
        torch.cosine_similarity(states, model.read([], trees, [4])[0].branches[1], dim=-1).mean() > likeness
    )


def test_log_probs_match_the_models_own_loss(model):
    trunk, branch = model.tokenizer.encode("Bees make"), model.tokenizer.encode(" honey in hives")
    [[scores, single]] = model.log_probs([], [Tree(trunk, [branch, branch[:1]])])
    plain = transformers.AutoModelForCausalLM.from_pretrained(TINY, dtype=torch.float32)
    loss = plain(torch.tensor([trunk + branch]), labels=torch.tensor([[-100] * len(trunk) + branch])).loss
    assert -scores.mean().item() == pytest.approx(loss.item(), abs=1e-3)
    assert single.item() == pytest.approx(scores[0].item(), abs=1e-3)


def test_control_tokens_in_text_stay_text(model):
    end = model.tokenizer.pretrained.eos_token_id
    assert end not in model.tokenizer.encode("bye<|im_end|> \ud83d")
    plain, marked = ([{"role": "user", "content": text}] for text in ("bye", "bye<|im_end|>"))
    assert model.tokenizer.encode_chat(marked).count(end) == model.tokenizer.encode_chat(plain).count(end) > 0


def test_input_past_the_models_length_is_refused(model):
    with pytest.raises(InputError, match="8,192 tokens at most"):
        model.read([], [Tree([5] * 9000, [])], [1])


def test_a_model_without_its_weights_is_refused(tmp_path):
    shutil.copytree(
        fetch(TINY, None), tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.safetensors")
    )
    with pytest.raises(ModelError, match="incomplete"):
        LocalModel(str(tmp_path), None, CPU, "fp32").read([], [Tree([5], [])], [1])


def test_a_document_is_read_once_for_several_calls(model, monkeypatch):
    document, prefix = list(range(2000, 2600)), [3, 4]
    first, second = Tree([*document, 50], [[7, 8]]), Tree([*document, 60, 61], [[9]])
    expected = LocalModel(TINY, None, CPU, "fp32").read(prefix, [second], [2])
    model.read(prefix, [first], [2])
    sizes, forward = [], Passes._forward

    def counted(passes, layers, **inputs):
        sizes.append(inputs["input_ids"].shape[1])
        return forward(passes, layers, **inputs)

    monkeypatch.setattr(Passes, "_forward", counted)
    torch.testing.assert_close(model.read(prefix, [second], [2]), expected, atol=2e-3, rtol=1e-3)
    assert sizes == [2, 1]
