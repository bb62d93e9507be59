import pytest
import torch

from halluguard.errors import InputError
from halluguard.lm.hardware import choose_device, choose_precision

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("capabilities", "expected"), [({"avx2": True}, "fp32"), ({"avx512_bf16": True}, "bf16")]
)
def test_precision_follows_the_cpu(monkeypatch, capabilities, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert choose_precision(CPU) == expected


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
