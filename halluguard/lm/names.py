"""The default models, pinned so that shipped weights keep matching them."""

from typing import Literal

LARGE_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

PINNED_REVISIONS = {
    LARGE_MODEL: "31b70e2e869a7173562077fd711b654946d38674",
    SMALL_MODEL: "a10cc1512eabd3dde888204e902eca88bddb4951",
}

Precision = Literal["fp32", "bf16", "fp16", "int8", "4bit"]
