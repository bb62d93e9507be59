"""Import LiteLLM without the side effects that its import has by default."""

import os
import sys
import threading
from importlib import import_module
from typing import Any

# Without these, the import downloads a price list and loads any `.env` file that it finds.
_IMPORT_SETTINGS = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION"}
_lock = threading.Lock()


def import_litellm() -> Any:
    """Return the module. An application that has imported or configured it keeps its own settings."""
    with _lock:
        if "litellm" in sys.modules:
            return import_module("litellm")
        added = {name: value for name, value in _IMPORT_SETTINGS.items() if name not in os.environ}
        os.environ.update(added)
        try:
            litellm: Any = import_module("litellm")
        finally:
            for name in added:
                del os.environ[name]
        litellm.suppress_debug_info = True
        return litellm
