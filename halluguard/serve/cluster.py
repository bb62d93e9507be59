"""Join the Ray cluster that RAY_ADDRESS names, or start a private one on this machine."""

import logging
import math
import os
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple
from unittest.mock import patch

from halluguard.errors import InputError, ModelError


class Share(NamedTuple):
    """What Ray sets aside for one worker. torch takes as many threads as there are CPUs here."""

    num_cpus: float = 1
    num_gpus: float = 0


@contextmanager
def connected(**options: Any) -> Iterator[None]:
    """`options` go to `ray.init`. A connection that is already open is used, and left open."""
    if find_spec("ray") is None:
        raise InputError("This needs Ray: in a clone of HalluGuard, run pip install '.[ray]'.")
    import ray

    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
            stack.enter_context(_notices_on_standard_error())
            address = os.environ.get("RAY_ADDRESS") or "local"
            if address == "local":
                stack.enter_context(_private())
                options["include_dashboard"] = False
            stack.callback(ray.shutdown)
            try:
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)
            except (ConnectionError, ValueError) as error:
                raise ModelError(f"Cannot use Ray at {address!r} ({error}): check RAY_ADDRESS.") from error
        yield


def _notices_on_standard_error() -> AbstractContextManager[object]:
    """Ray reports a dead worker on standard output, which is where a command's results go."""
    from ray._private import worker

    show = worker.print_to_stdstream
    return patch.object(
        worker, "print_to_stdstream", lambda data, ignore_prefix: show(data | {"is_err": True}, ignore_prefix)
    )


@contextmanager
def _private() -> Iterator[None]:
    """Keep a new cluster on loopback, closed to the machine's other users, and from calling anyone."""
    from ray._private import node, ray_constants

    environment = {
        # Despite its name, this is Ray's switch for loopback on every system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        # Ray would give its workers the lowest priority on the machine.
        "RAY_worker_niceness": "0",
        # On a busy machine, Serve's proxy can take longer than the usual 5 seconds to start.
        "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "60",
    }
    with (
        patch.dict(os.environ, environment),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Without a dashboard this process only serves usage statistics. Even when they are off, it asks three
        # clouds' metadata addresses where it runs, and no option stops that.
        patch.object(node.Node, "start_api_server", lambda *_, **__: None),
    ):
        yield


def share_of_each(workers: int, device: str | None) -> Share:
    """The most CPUs with which all the workers still fit, and a part of the GPUs unless told to use none."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    gpus = 0 if device == "cpu" else sum(int(node.get("GPU", 0)) for node in nodes)
    cpus = [int(node.get("CPU", 0)) for node in nodes if node.get("GPU") or not gpus]
    if workers > sum(cpus):
        raise InputError(
            f"Ray has {sum(cpus)} CPUs for this, and each of {workers} needs one: ask for fewer."
        )
    if gpus:
        return Share(1, 1 / math.ceil(workers / gpus))
    return Share(max(each for each in range(1, max(cpus) + 1) if sum(n // each for n in cpus) >= workers))
