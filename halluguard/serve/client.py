"""Post to a service, wait out a full queue, and raise the errors that a local call would."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import httpx2
import pydantic
import tenacity

from halluguard.errors import BusyError, InputError, ModelError
from halluguard.results import Result
from halluguard.serve.settings import KEY_VARIABLE, RETRY_AFTER_SECONDS, is_loopback, require_key
from halluguard.serve.wire import PartSettings, to_json

R = TypeVar("R", bound=Result)

_CONNECT_SECONDS = 5
_MOST_BUSY_SECONDS = 30
_SETTINGS_KEPT_SECONDS = 10
# Short, because a cache key may be made on an event loop.
_SETTINGS_WAIT_SECONDS = 1
_adapter: Callable[[Any], pydantic.TypeAdapter[Any]] = cache(pydantic.TypeAdapter)


class Client:
    def __init__(self, url: str, api_key: str | None, patience: float) -> None:
        address = _parse(url)
        key = api_key or os.environ.get(KEY_VARIABLE) or None
        require_key(key)
        if not (isinstance(patience, int | float) and 0 < patience < math.inf):
            raise InputError(f"patience must be a positive number of seconds, not {patience!r}.")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._patience = patience
        self._settings, self._settings_due = PartSettings({}, {}), -math.inf
        # A kept connection would be shared by the workers that a web server forks, and cross their replies.
        headers = {"Connection": "close", "Content-Type": "application/json"}
        self._http = httpx2.Client(
            base_url=address,
            headers=headers | ({"Authorization": f"Bearer {key}"} if key else {}),
            timeout=httpx2.Timeout(patience, connect=_CONNECT_SECONDS),
            # Text that is meant for this machine must not go to the environment's proxy.
            trust_env=not is_loopback(address.host),
            limits=httpx2.Limits(max_connections=None),
        )

    def settings(self) -> PartSettings:
        """Return the service's, or while it is down the last that it gave."""
        if time.monotonic() >= self._settings_due:
            with suppress(httpx2.HTTPError, ModelError):
                response = self._http.get("/v1/settings", timeout=_SETTINGS_WAIT_SECONDS)
                self._settings = self._read(response, PartSettings)
            self._settings_due = time.monotonic() + _SETTINGS_KEPT_SECONDS
        return self._settings

    def post(self, route: str, arguments: dict[str, Any], kind: type[R], within: float | None = None) -> R:
        """`within` is the caller's own deadline in seconds, which waiting for a place must not pass."""
        try:
            body = to_json(arguments)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"Cannot send the arguments as JSON ({error}): pass plain data.") from error
        limit = min(self._patience, _MOST_BUSY_SECONDS, math.inf if within is None else within)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda response: response.status_code == 429),
            wait=tenacity.wait_combine(_retry_after, tenacity.wait_random(0, 0.25)),
            stop=tenacity.stop_before_delay(limit),
        )
        try:
            response = retrying(self._http.post, route, content=body)
        except tenacity.RetryError:
            raise BusyError(f"The service at {self.url} is busy: try again, or add replicas.") from None
        except httpx2.HTTPError as error:
            raise ModelError(
                f"The service at {self.url} gave no answer ({type(error).__name__}): "
                "check the address, and that `halluguard serve` runs there."
            ) from error
        return self._read(response, kind)

    def _read(self, response: httpx2.Response, kind: type[R]) -> R:
        status = response.status_code
        try:
            if status == 200:
                result: R = _adapter(kind).validate_python(response.json())
                return result
            problem = response.json()["detail"][0]
            message = f"{problem['loc'][1]}: {problem['msg']}" if problem["loc"][1:] else problem["msg"]
        except (ValueError, LookupError, TypeError):
            raise ModelError(
                f"The reply from {self.url} (status {status}) is not HalluGuard's: check the address."
            ) from None
        if status in (413, 422):
            raise InputError(message)
        if status == 404:
            message = "Give its address without /v1 or a route."
        if status == 401:
            message = f"The API key is missing or wrong: pass api_key, or set {KEY_VARIABLE}."
        raise ModelError(f"The service at {self.url} answered {status}. {message}")


def _parse(url: str) -> httpx2.URL:
    try:
        address = httpx2.URL(url)
        if address.scheme in ("http", "https") and address.host:
            return address
    except (httpx2.InvalidURL, TypeError):
        pass
    raise InputError("The service's address must be a URL, such as http://127.0.0.1:8000.")


def _retry_after(state: tenacity.RetryCallState) -> float:
    assert state.outcome is not None
    seconds = state.outcome.result().headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else RETRY_AFTER_SECONDS
