"""Prometheus metrics. Every label comes from a fixed set, so none can hold what a client sent."""

import time
from collections.abc import Mapping, Sized

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, 150)


class Metrics:
    def __init__(self, queues: Mapping[str, Sized]) -> None:
        """`queues` holds the queue of each route that is measured."""
        self.routes = tuple(queues)
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("halluguard_requests", "Requests.", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "halluguard_request_seconds", "Time to a result.", ["route"], registry=registry, buckets=_SECONDS
        )
        self.verdicts = Counter("halluguard_verdicts", "Answers checked.", ["verdict"], registry=registry)
        self.stages = Counter("halluguard_refinements", "Prompts refined.", ["stage"], registry=registry)
        queued = Gauge("halluguard_queued_requests", "Requests under way.", ["route"], registry=registry)
        for route, queue in queues.items():
            queued.labels(route).set_function(queue.__len__)


class Measured:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        began = time.monotonic()

        async def count_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.requests.labels(route, message["status"]).inc()
                if message["status"] == 200:
                    self._metrics.seconds.labels(route).observe(time.monotonic() - began)
            await send(message)

        await self._app(scope, receive, count_and_send if route in self._metrics.routes else send)
