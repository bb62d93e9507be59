"""Guard LiteLLM: `HalluGuardrail` in its proxy, `completion` and `acompletion` in process."""

from typing import TYPE_CHECKING

from halluguard.chat.litellm_import import import_litellm
from halluguard_litellm.completions import acompletion, completion

if TYPE_CHECKING:
    from halluguard_litellm.guardrail import HalluGuardrail

__all__ = ["HalluGuardrail", "acompletion", "completion"]


def __getattr__(name: str) -> object:
    # Importing LiteLLM takes seconds and fixes its settings, so the application gets to do it first.
    if name != "HalluGuardrail":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_litellm()
    from halluguard_litellm.guardrail import HalluGuardrail

    return HalluGuardrail
