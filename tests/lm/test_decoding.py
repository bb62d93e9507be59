from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers

from halluguard.errors import ModelError
from halluguard.lm.decoding import Line
from halluguard.lm.lora import Lora
from halluguard.lm.model import LocalModel
from halluguard.lm.packing import Tree

PREFIX = [300, 301, 302]
PROMPTS = [[400, 401], [500], [600, 601, 602, 603]]
ADAPTED = "model.layers.0.mlp.down_proj"
CPU = torch.device("cpu")


@pytest.fixture(scope="module", params=[None, 4], ids=["packed", "sliding window"])
def folder(request, tmp_path_factory):
    torch.manual_seed(0)
    config = transformers.MistralConfig(
        vocab_size=49152, hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=4,
        num_key_value_heads=2, sliding_window=request.param, initializer_range=0.3,
    )  # fmt: skip
    path = tmp_path_factory.mktemp("model")
    transformers.MistralForCausalLM(config).save_pretrained(path)
    transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct").save_pretrained(path)
    return path


@pytest.fixture(scope="module")
def model(folder):
    return LocalModel(str(folder), None, CPU, "fp32")


@pytest.fixture
def adapter():
    torch.manual_seed(1)
    return Lora(
        {f"{ADAPTED}.lora_A": torch.randn(2, 64).half(), f"{ADAPTED}.lora_B": torch.randn(32, 2).half()}
    )


def tokens(model, adapter=None):
    lines = [Line(prompt, max_tokens=5) for prompt in PROMPTS]
    return [done.tokens for done in model.complete_lines(PREFIX, lines, adapter)]


def test_a_draft_changes_the_cost_and_not_the_result(model, folder, monkeypatch):
    plain = transformers.AutoModelForCausalLM.from_pretrained(folder)
    rows = (torch.tensor([PREFIX + prompt]) for prompt in PROMPTS)
    wanted = [plain.generate(row, max_new_tokens=8, do_sample=False)[0, -8:].tolist() for row in rows]
    drafts = [wanted[0], [*wanted[1][:2], 7, 8, *wanted[1][3:]], []]
    lines = [Line(prompt, draft, 8) for prompt, draft in zip(PROMPTS, drafts, strict=True)]
    completions = model.complete_lines(PREFIX, lines)
    assert [done.tokens for done in completions] == wanted
    assert completions[0].draft_log_prob == pytest.approx(sum(completions[0].log_probs), abs=1e-3)
    assert not completions[0].ended

    passes, forward = [], transformers.MistralModel.forward
    monkeypatch.setattr(
        transformers.MistralModel, "forward", lambda *a, **k: passes.append(1) or forward(*a, **k)
    )
    model.complete_lines(PREFIX, lines[:1])
    assert len(passes) == 1


def test_another_first_choice_gives_another_line(model):
    first, second = model.complete_lines(PREFIX, [Line([400], (), 1), Line([400], (), 1, first_choice=1)])
    assert first.log_probs > second.log_probs


def test_no_other_caller_sees_an_adapter(model, adapter):
    def states():
        return model.read(PREFIX, [Tree([400, 401], [])], [2])[0].trunk.tolist()

    calls = [lambda: tokens(model, adapter), lambda: tokens(model), states]
    alone = [call() for call in calls]
    assert alone[0] != alone[1]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda call: call(), 2 * calls)) == 2 * alone


def test_a_failure_leaves_no_adapter_behind(model):
    before = tokens(model)
    with pytest.raises(RuntimeError):
        tokens(model, Lora({f"{ADAPTED}.lora_A": torch.ones(2, 5), f"{ADAPTED}.lora_B": torch.ones(32, 2)}))
    with pytest.raises(ModelError, match="has no nowhere"):
        tokens(model, Lora({"nowhere.lora_A": torch.ones(1), "nowhere.lora_B": torch.ones(1)}))
    assert tokens(model) == before


@pytest.mark.parametrize("folder", [None], ids=["packed"], indirect=True)
@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_an_adapter_works_at_other_precisions(folder, adapter, precision):
    if precision == "int8" and not torch.cpu.get_capabilities().get("avx2"):
        pytest.skip("int8 needs an x86 CPU")
    model = LocalModel(str(folder), None, CPU, precision)
    assert tokens(model, adapter) != tokens(model)


def test_generate_says_when_it_was_cut_off(model):
    assert model.generate([{"role": "user", "content": "Hello"}], max_tokens=2).truncated


def test_concurrent_replies_equal_those_of_transformers(model, folder):
    plain = transformers.AutoModelForCausalLM.from_pretrained(folder)
    chats = [[{"role": "user", "content": text}] for text in ("Hello", "Why?", "word " * 500, "Hello there")]
    chats += [[{"role": "system", "content": text}, *chats[0]] for text in ("Be brief.", "Speak French.")]
    prompts = [torch.tensor([model.tokenizer.encode_chat(chat)]) for chat in chats]
    wanted = [plain.generate(row, max_new_tokens=6, do_sample=False)[0, -6:].tolist() for row in prompts]
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda chat: model.generate(chat, max_tokens=6), chats))
    assert [reply.text for reply in replies] == list(map(model.tokenizer.decode, wanted))


def test_a_temperature_gives_fresh_draws(model):
    torch.manual_seed(0)
    chat = [{"role": "user", "content": "Hello"}]
    assert len({model.generate(chat, max_tokens=4, temperature=1).text for _ in range(3)}) == 3
