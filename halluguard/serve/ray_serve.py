"""The application as a Ray Serve deployment. Each replica holds its own models."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ray import serve
from ray.exceptions import RayError
from ray.serve.config import BackpressureConfig
from ray.serve.exceptions import RayServeException
from starlette.types import ASGIApp

from halluguard.errors import InputError, ModelError
from halluguard.serve.app import create_app
from halluguard.serve.cluster import Share
from halluguard.serve.parts import Parts
from halluguard.serve.settings import GRACE_SECONDS, KEY_VARIABLE, RETRY_AFTER_SECONDS, Settings

NAME = "halluguard"
# An access log would hold whatever a client puts in a URL.
_LOGGING = {"enable_access_log": False, "log_level": "WARNING"}


def application(arguments: Mapping[str, Any]) -> serve.Application:
    """The `import_path` of a Serve config. It takes `replicas`, `num_cpus`, `num_gpus` and the settings."""
    options = {"api_key": os.environ.get(KEY_VARIABLE), **arguments}
    replicas = options.pop("replicas", 1)
    share = Share(**{name: options.pop(name) for name in Share._fields if name in options})
    try:
        settings = Settings(**options)
    except TypeError as error:
        raise InputError(f"Cannot use the application's arguments ({error}): mend them.") from error
    return _bind(settings, replicas, share)


def deploy(settings: Settings, replicas: int, share: Share, host: str, port: int) -> None:
    """Return once every replica has loaded its models."""
    settings.require_safe_on(host)
    logging.getLogger("ray.serve").setLevel(logging.WARNING)
    try:
        serve.start(http_options={"host": host, "port": port}, logging_config=_LOGGING)
        serve.run(_bind(settings, replicas, share), name=NAME)
    except (RayError, RayServeException, RuntimeError, TimeoutError) as error:
        # A replica's failure comes as its whole traceback.
        raise ModelError(f"Ray Serve could not start: {str(error).strip().splitlines()[-1]}") from error


def withdraw() -> None:
    """Finish the requests under way, and stop the replicas. The cluster's other applications stay."""
    # Serve may never have started, and stops waiting just as the grace period ends.
    with suppress(RayServeException, TimeoutError):
        serve.delete(NAME)


def _bind(settings: Settings, replicas: int, share: Share) -> serve.Application:
    def build() -> ASGIApp:
        parts = Parts.of(settings)
        parts.warm_up(settings.preload)
        return create_app(parts, settings)

    deployment = serve.deployment(
        serve.ingress(build)(),
        name="HalluGuard",
        num_replicas=replicas,
        ray_actor_options=share._asdict(),
        # More than its two queues hold, so that a replica batches all it can and still answers health checks.
        max_ongoing_requests=3 * settings.queue,
        max_queued_requests=settings.queue,
        backpressure_config=BackpressureConfig(status_code=429, retry_after_s=RETRY_AFTER_SECONDS),
        graceful_shutdown_timeout_s=GRACE_SECONDS,
        logging_config=_LOGGING,
    )
    bound: serve.Application = deployment.bind()
    return bound
