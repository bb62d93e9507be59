import os
import subprocess
import sys

import pytest
import torch

from halluguard.lm.attention import attend_in_blocks
from halluguard.lm.kernels import convert_to_int8
from halluguard.lm.loading import load_network
from halluguard.lm.passes import Passes
from tests.lm.test_passes import CPU, LAYERS, PREFIX, flat, random_trees
from tests.lm.tiny import ARCHITECTURES, save_tiny

needs_x86 = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="int8 needs an x86 CPU")


def relative_error():
    """Of a layer whose rounded inputs and weights all stand at the end of their range."""
    layers = torch.nn.Sequential(torch.nn.Linear(64, 64, bias=False))
    layers[0].weight.data = torch.eye(64)[:1].repeat(64, 1)
    inputs = torch.eye(64)[:1].repeat(40, 1)
    convert_to_int8(layers)
    return (layers(inputs) - 1).abs().max().item()


@needs_x86
def test_the_largest_products_do_not_overflow():
    assert relative_error() < 1e-3


@needs_x86
def test_nor_do_they_where_onednn_may_not_use_vnni():
    code = "from tests.lm.test_kernels import relative_error; print(relative_error())"
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert float(subprocess.check_output([sys.executable, "-c", code], env=environment)) < 1e-3


@needs_x86
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_architecture_stays_near_fp32_in_int8(tmp_path, architecture):
    save_tiny(tmp_path, architecture)
    exact, rounded = (
        flat(Passes(load_network(tmp_path, 3, CPU, precision)).read(PREFIX, random_trees(4), [2]))
        for precision in ("fp32", "int8")
    )
    assert torch.cosine_similarity(exact, rounded, dim=-1).mean() > 0.99


@pytest.mark.parametrize("key_heads", [1, 2, 4])
def test_attention_in_blocks_equals_torchs(tmp_path, key_heads):
    save_tiny(tmp_path, num_attention_heads=4, num_key_value_heads=key_heads)
    plain, blocked = (load_network(tmp_path, 3, CPU, "fp32") for _ in range(2))
    attend_in_blocks(blocked)
    assert blocked.config._attn_implementation != plain.config._attn_implementation
    trees, batch = random_trees(40, tokens=300), torch.arange(300).view(2, 150)
    expected, found = (flat(Passes(network).read(PREFIX, trees, LAYERS)) for network in (plain, blocked))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(blocked(batch).logits, plain(batch).logits, atol=1e-4, rtol=1e-3)
