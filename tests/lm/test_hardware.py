import pytest
import torch

from halluguard.errors import InputError
from halluguard.lm.hardware import choose_device, choose_precision
from halluguard.lm.names import SMALL_MODEL

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("capabilities", "other", "measured"),
    [
        ({}, "fp32", "fp32"),
        ({"avx2": True}, "fp32", "int8"),
        ({"avx2": True, "avx512_bf16": True}, "bf16", "bf16"),
    ],
)
def test_precision_follows_the_cpu(monkeypatch, capabilities, other, measured):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert choose_precision(CPU, model="someone/model") == other
    assert choose_precision(CPU, model=SMALL_MODEL) == measured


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
