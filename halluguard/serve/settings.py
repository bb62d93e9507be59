"""What a service is started with, and where its clients find it."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from halluguard.errors import InputError
from halluguard.lm.batching import MAX_WAITING_CALLS
from halluguard.lm.names import Precision

HOST = "127.0.0.1"
PORT = 8000
KEY_VARIABLE = "HALLUGUARD_API_KEY"
QUEUE = 64
MAX_BODY = 1_000_000
RETRY_AFTER_SECONDS = 1
GRACE_SECONDS = 60

Preload = Literal["all", "small", "none"]

# Checks and refinements each have a queue, and both can wait for the same model.
_LONGEST_QUEUE = MAX_WAITING_CALLS // 2


@dataclass(frozen=True)
class Settings:
    api_key: str | None = field(default=None, repr=False)
    queue: int = QUEUE
    """How many checks, and how many refinements, may be under way."""
    max_body: int = MAX_BODY
    preload: Preload = "all"
    probe: Path | str | None = None
    glossary: Path | str | None = None
    adapters: Path | str | None = None
    rewriting: Literal["off", "safe", "bold"] = "safe"
    generate: bool = False
    device: str | None = None
    precision: Precision | None = None

    def __post_init__(self) -> None:
        require_key(self.api_key)
        if not 1 <= self.queue <= _LONGEST_QUEUE:
            raise InputError(f"The queue holds 1 to {_LONGEST_QUEUE} requests, not {self.queue}.")
        if self.max_body < 1:
            raise InputError(f"The body limit is a positive number of bytes, not {self.max_body}.")
        if self.preload not in get_args(Preload):
            raise InputError(f"Unknown preload {self.preload!r}: use {', '.join(get_args(Preload))}.")

    def require_safe_on(self, host: str) -> None:
        if self.api_key is None and not is_loopback(host):
            raise InputError(
                f"Other machines can reach {host!r}, so it needs an API key: set {KEY_VARIABLE}."
            )


def require_key(key: str | None) -> None:
    if key is not None and not (key and all("!" <= character <= "~" for character in key)):
        raise InputError("An API key is ASCII letters, digits and signs, without spaces: choose another.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def base_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
