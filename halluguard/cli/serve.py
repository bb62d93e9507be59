"""`halluguard serve`"""

import signal
import sys
import threading
from contextlib import suppress
from typing import Annotated

from typer import Option

from halluguard.cli import options
from halluguard.serve.settings import HOST, KEY_VARIABLE, MAX_BODY, PORT, QUEUE, Preload, Settings, base_url


def serve(
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs an API key.")] = HOST,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free port.")] = PORT,
    api_key: Annotated[
        str | None,
        Option(
            metavar="KEY", envvar=KEY_VARIABLE, help="Prefer the variable: others can read a command line."
        ),
    ] = None,
    queue: Annotated[int, Option(metavar="N", help="Checks, and refinements, under way before 429.")] = QUEUE,
    max_body: Annotated[int, Option(metavar="BYTES", help="The largest request before 413.")] = MAX_BODY,
    preload: Annotated[
        Preload,
        Option(help="Models to load at the start. small leaves out the one for claims without evidence."),
    ] = "all",
    replicas: Annotated[
        int | None, Option(metavar="N", min=1, help="Run N copies on Ray Serve, each with its own models.")
    ] = None,
    glossary: options.Glossary = None,
    adapters: options.Adapters = None,
    rewriting: options.Rewriting = "safe",
    generate: options.Generate = False,
    probe: options.Probe = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Serve the models to many applications, with a playground."""
    settings = Settings(
        api_key, queue, max_body, preload, probe, glossary, adapters, rewriting, generate, device, precision
    )
    settings.require_safe_on(host)

    from halluguard.serve.parts import Parts
    from halluguard.serve.server import Server

    parts = Parts.of(settings)
    with suppress(KeyboardInterrupt):
        if replicas:
            return _serve_on_ray(settings, replicas, host, port)
        server = Server(parts, settings, host, port)
        _say(f"Listening on {server.url}")
        server.run(when_ready=lambda: _say("Ready"))


def _serve_on_ray(settings: Settings, replicas: int, host: str, port: int) -> None:
    from halluguard.serve.cluster import connected, share_of_each
    from halluguard.serve.server import listen

    with listen(host, port) as trial:
        port = trial.getsockname()[1]
    with connected():
        from halluguard.serve import ray_serve

        # Ray's own handler would end the replicas in the middle of their requests.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            ray_serve.deploy(settings, replicas, share_of_each(replicas, settings.device), host, port)
            _say(f"Listening on {base_url(host, port)}\nReady")
            threading.Event().wait()
        finally:
            ray_serve.withdraw()


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
