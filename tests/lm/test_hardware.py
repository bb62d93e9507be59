import pytest
import torch

from halluguard.errors import InputError
from halluguard.lm.hardware import choose_device, choose_precision
from halluguard.lm.names import LARGE_MODEL, SMALL_MODEL

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("capabilities", "chosen"),
    [
        ([], ["fp32", "fp32", "fp32"]),
        (["avx2"], ["fp32", "int8", "int8"]),
        (["avx2", "avx512_bf16"], ["bf16", "bf16", "int8"]),
        (["avx2", "avx512_bf16", "amx_bf16"], ["bf16", "bf16", "bf16"]),
    ],
)
def test_precision_follows_the_cpu_and_the_model(monkeypatch, capabilities, chosen):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(capabilities, True))
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: True)
    assert [choose_precision(CPU, model=name) for name in ("some/model", SMALL_MODEL, LARGE_MODEL)] == chosen


def test_bf16_is_not_chosen_where_onednn_may_not_use_it(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "avx512_bf16": True})
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: False)
    assert choose_precision(CPU, model=SMALL_MODEL) == "int8"


@pytest.mark.parametrize("accelerator", ["cuda", "mps", None])
def test_an_accelerator_is_preferred(monkeypatch, accelerator):
    monkeypatch.setattr(
        torch.accelerator, "current_accelerator", lambda **_: accelerator and torch.device(accelerator)
    )
    assert choose_device().type == (accelerator or "cpu")


def test_bad_choices_are_named(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    with pytest.raises(InputError, match="no cuda device"):
        choose_device("cuda")
    with pytest.raises(InputError, match="Unknown device"):
        choose_device("gpu")
    with pytest.raises(InputError, match="Unknown precision"):
        choose_precision(CPU, "fp8")
