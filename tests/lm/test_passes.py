import random
from pathlib import Path

import pytest
import torch
import transformers
from torch._dynamo.exc import TorchDynamoException
from torch.nn.attention.flex_attention import BlockMask

from halluguard.errors import ModelError
from halluguard.lm.loading import load_network
from halluguard.lm.packing import Tree, lay_out, pack
from halluguard.lm.passes import OUTPUT, Passes
from tests.lm.tiny import ARCHITECTURES, save_tiny

CPU = torch.device("cpu")
PREFIX = list(range(10, 30))
LAYERS = [2, OUTPUT]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def random_trees(count, seed=0, tokens=4):
    """Few kinds of token, so that many texts begin alike."""
    draw = random.Random(seed)

    def text(most):
        return [draw.randrange(1, tokens) for _ in range(draw.randint(0, most))]

    return [Tree(text(6), [[*text(9), 5] for _ in range(draw.randint(1, 4))]) for _ in range(count)]


def flat(read):
    return torch.cat([part for states in read for part in (states.trunk, *states.branches)]).float().cpu()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Path(save_tiny(tmp_path_factory.mktemp("llama")))


@pytest.fixture(scope="module")
def network(folder):
    return load_network(folder, 3, CPU, "fp32")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_architecture_reads_as_its_plain_forward_pass(tmp_path, architecture):
    save_tiny(tmp_path, architecture)
    plain = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    trees = random_trees(4)
    read = Passes(load_network(tmp_path, 3, CPU, "fp32")).read(PREFIX, trees, LAYERS[:1])
    for tree, states in zip(trees, read, strict=True):
        for branch, own in zip(tree.branches, states.branches, strict=True):
            alone = plain(torch.tensor([[*PREFIX, *tree.trunk, *branch]]), output_hidden_states=True)
            expected = alone.hidden_states[2][0, len(PREFIX) :]
            torch.testing.assert_close(torch.cat([states.trunk, own])[:, 0], expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_a_token_sees_its_own_text_and_no_other(seed):
    trees = random_trees(6, seed)
    layout, apart = lay_out(trees, cached=3), pack(trees, cached=3)
    visible = layout.visible(CPU)
    texts = [
        [*before, *part[: end + 1]]
        for tree in trees
        for before, part in [([], tree.trunk), *((tree.trunk, branch) for branch in tree.branches)]
        for end in range(len(part))
    ]
    assert visible[:, :3].all() and apart.visible[:, :3].all()
    assert [layout.ids[visible[row, 3:]].tolist() for row in layout.rows] == texts
    assert [apart.ids[row[3:]].tolist() for row in apart.visible] == texts
    assert layout.positions[layout.rows].tolist() == [2 + len(text) for text in texts]
    assert len(layout.ids) == len({tuple(text) for text in texts})


def test_the_block_mask_skips_only_blocks_that_nothing_sees(network):
    layout = lay_out(random_trees(60, tokens=400), cached=150)
    mask, visible = layout.inputs(network, by_blocks=True)["attention_mask"], layout.visible(CPU)
    needed = [[block.any().item() for block in rows.split(128, dim=1)] for rows in visible.split(128)]
    assert mask.to_dense()[0, 0].bool().tolist() == needed
    assert mask.sparsity() > 50


@pytest.fixture
def by_blocks(network, monkeypatch):
    """Passes that take the CUDA route on a CPU."""
    monkeypatch.setattr("halluguard.lm.passes.DENSE_TOKENS", 100)
    passes = Passes(network)
    passes._skips_blocks = True
    return passes


@pytest.mark.filterwarnings("ignore:flex_attention called without torch.compile")
def test_flex_attention_gives_the_same_states(network, by_blocks, monkeypatch):
    from torch.nn.attention.flex_attention import flex_attention

    masks = []

    def uncompiled(*tensors, training, **options):
        masks.append(options["block_mask"])
        return flex_attention(*tensors, **options)

    monkeypatch.setattr(
        "transformers.integrations.flex_attention.compile_friendly_flex_attention", uncompiled
    )
    trees = random_trees(12, tokens=400)
    read = by_blocks.read(PREFIX, trees, LAYERS)
    assert masks and all(isinstance(mask, BlockMask) for mask in masks)
    assert network.config._attn_implementation == "sdpa"
    torch.testing.assert_close(
        flat(read), flat(Passes(network).read(PREFIX, trees, LAYERS)), atol=1e-4, rtol=0
    )


def test_without_a_compiler_passes_use_the_dense_mask(network, by_blocks, monkeypatch, caplog):
    def fail(*tensors, **options):
        raise TorchDynamoException("no C compiler")

    monkeypatch.setattr("transformers.integrations.flex_attention.compile_friendly_flex_attention", fail)
    trees = random_trees(12, tokens=400)
    read = by_blocks.read(PREFIX, trees, LAYERS)
    assert "no C compiler" in caplog.text
    torch.testing.assert_close(
        flat(read), flat(Passes(network).read(PREFIX, trees, LAYERS)), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("packs", [True, False])
def test_running_out_of_memory_is_answered_by_smaller_passes(network, packs):
    trees = [*random_trees(20, tokens=400), Tree([7] * 30, [[number] * 9 for number in range(20)])]
    passes, most = Passes(network), 150 if packs else 300
    passes.packs = packs
    expected = flat(passes.read(PREFIX, trees, LAYERS))

    def limit(_module, inputs):
        if inputs[0].numel() > most:
            raise torch.OutOfMemoryError

    with network.get_input_embeddings().register_forward_pre_hook(limit):
        passes.budget = 512
        torch.testing.assert_close(flat(passes.read(PREFIX, trees, LAYERS)), expected, atol=1e-4, rtol=0)
        assert passes.budget == (128 if packs else 64)
        most = 0
        with pytest.raises(ModelError, match="ran out of memory"):
            passes.read(PREFIX, trees, LAYERS)
        assert passes.budget == (128 if packs else 64)


def test_a_model_that_does_not_fit_says_what_to_do(folder, monkeypatch):
    def fail(*arguments):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("halluguard.lm.loading._read_weights", fail)
    with pytest.raises(ModelError, match="4bit"):
        load_network(folder, 3, CPU, "fp32")


@needs_cuda
@pytest.mark.parametrize(("precision", "likeness"), [("bf16", 0.995), ("4bit", 0.8)])
def test_large_passes_on_cuda_match_the_cpu(folder, network, precision, likeness):
    trees = random_trees(900, tokens=400)
    passes = Passes(load_network(folder, 3, torch.device("cuda"), precision))
    read = passes.read(PREFIX, trees, LAYERS)
    assert passes._skips_blocks and read[0].branches[0].is_cuda
    expected = flat(Passes(network).read(PREFIX, trees, LAYERS))
    assert torch.cosine_similarity(flat(read), expected, dim=-1).mean() > likeness
