"""What the service's benchmarks share: short rows, a real server, and a light client."""

import asyncio
import json
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import psutil

_THINGS = ["Crate", "Locker", "Truck", "Pump", "Crane", "Barge", "Kiosk", "Mast"]
_CITIES = ["Oslo", "Paris", "Lima", "Rome", "Cairo", "Delhi", "Tokyo", "Dublin"]


def short_rows(count: int) -> list[dict[str, str]]:
    """One claim on one sentence of context, wrong in every other row. No two rows share a document."""
    draw, rows = random.Random(0), []
    for number in range(count):
        subject, (city, other) = f"{draw.choice(_THINGS)} {number}", draw.sample(_CITIES, 2)
        rows.append(
            {"answer": f"It is in {other if number % 2 else city}.", "context": f"{subject} is in {city}."}
        )
    return rows


class Service(NamedTuple):
    port: int
    process: psutil.Process
    log: Any

    @property
    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


@contextmanager
def running_service(*options: str) -> Iterator[Service]:
    """Start `halluguard serve` on one thread. It loads its model at the first request."""
    command = [sys.executable, "-m", "halluguard.cli", "serve", "--port", "0", "--preload", "none", *options]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "HALLUGUARD_API_KEY": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            port = int(server.stderr.readline().rpartition(":")[2])
            yield Service(port, psutil.Process(server.pid), server.stderr)
        finally:
            server.terminate()


async def send(port: int, route: str, body: bytes, length: int | None = None) -> tuple[Any, Any]:
    """Write a request that declares `length` bytes, and return the connection's reader and writer."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = f"POST /v1/{route} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {length or len(body)}\r\n\r\n"
    writer.write(head.encode() + body)
    return reader, writer


async def post(port: int, route: str, body: Any, length: int | None = None) -> tuple[int, Any]:
    """Return the status and the JSON of the reply."""
    reader, writer = await send(
        port, route, body if isinstance(body, bytes) else json.dumps(body).encode(), length
    )
    head, _, content = (await reader.read()).partition(b"\r\n\r\n")
    writer.close()
    status = int(head.split()[1])
    return status, None if status == 500 else json.loads(content)


def difference(ours: Any, theirs: Any) -> float:
    """The largest gap between two results' risks, or infinity if they differ in anything else."""
    if isinstance(ours, float) and isinstance(theirs, float):
        return abs(ours - theirs)
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        return max((difference(ours[key], theirs[key]) for key in ours), default=0.0)
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        return max(map(difference, ours, theirs), default=0.0)
    return 0.0 if ours == theirs else float("inf")
