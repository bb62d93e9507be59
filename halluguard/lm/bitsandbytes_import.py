"""Import bitsandbytes without the remote code that its import would run."""

import logging
import sys
from importlib import import_module
from typing import Any


def import_bitsandbytes() -> None:
    """On some CPUs it downloads and loads a native kernel from the Hub, if `kernels` can be imported."""
    if "bitsandbytes" in sys.modules:
        return
    modules: dict[str, Any] = sys.modules
    imported, modules["kernels"] = modules.get("kernels"), None
    log = logging.getLogger("bitsandbytes.backends.cpu.ops")
    log.disabled = True  # It would advise installing that package.
    try:
        import_module("bitsandbytes")
    finally:
        log.disabled = False
        del modules["kernels"]
        if imported:
            modules["kernels"] = imported
