"""Run the application in this process, under uvicorn."""

import socket
import threading
from collections.abc import Callable

import uvicorn

from halluguard.errors import InputError
from halluguard.serve.app import create_app
from halluguard.serve.parts import Parts
from halluguard.serve.settings import GRACE_SECONDS, HOST, PORT, Settings, base_url


class Server:
    """Listens from the moment it is made. Port 0 takes a free one."""

    def __init__(self, parts: Parts, settings: Settings, host: str = HOST, port: int = PORT) -> None:
        settings.require_safe_on(host)
        self._parts, self._preload = parts, settings.preload
        config = uvicorn.Config(
            create_app(parts, settings),
            log_level="warning",
            # An access log would hold whatever a client puts in a URL.
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        self._uvicorn = uvicorn.Server(config)
        self._socket = listen(host, port)
        self.url = base_url(host, self._socket.getsockname()[1])

    def run(self, when_ready: Callable[[], object] = lambda: None) -> None:
        """Serve while the models load, and until `stop` or a signal. Requests under way are finished."""
        failures: list[Exception] = []

        def warm_up() -> None:
            try:
                self._parts.warm_up(self._preload)
            except Exception as error:
                failures.append(error)
                self.stop()
            else:
                when_ready()

        threading.Thread(target=warm_up, daemon=True).start()
        with self._socket:
            self._uvicorn.run([self._socket])
        if failures:
            raise failures[0]

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InputError(f"Cannot listen on {base_url(host, port)} ({cause}): choose another.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
