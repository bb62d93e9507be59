"""Overload the service, mix in dropped connections and bad bodies, and compare every result.

    python -m benchmarks.service.overload [--minutes 10] [--clients 96]

The expected results are computed first, one call at a time. No two are alike, so a crossed
result is a wrong one. The status is 1 after a wrong result, an unexpected status, or growing memory.
"""

import argparse
import asyncio
import json
import random
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

from benchmarks.service.harness import Service, difference, post, running_service, send, short_rows
from halluguard import Detector, Refiner

TOLERANCE = 1e-3
MEMORY_GROWTH = 0.03
BAD_BODIES = [
    b"",
    b'{"answer": "cut of',
    b'{"answer": 5, "text": 5}',
    b'{"answer": "\xff\xfe"}',
    b'{"answer": "a", "timeout": NaN}',
    b'{"\\ud800": 1}',
    b"[" * 50_000,
    b'{"answer": "a", "context": ' + b"[" * 80 + b"]" * 80 + b"}",
]


class Case(NamedTuple):
    route: str
    body: dict[str, Any]
    expected: dict[str, Any]


def prepare() -> list[Case]:
    checks = [row | {"answer": row["context"][:-1] + ", we hear."} for row in short_rows(8)]
    checks += [row | {"answer": f"Unit {n} is in Oslo."} for n, row in enumerate(short_rows(20)[8:])]
    # A document and claims that take several passes.
    long = " ".join(row["context"] for row in short_rows(45))
    checks.append({"answer": " ".join(row["context"] for row in short_rows(6)), "context": long})
    prompts = [{"text": f"whcih crane is at pier {number}"} for number in range(4)]
    refiner, detector = Refiner(), Detector()
    return [Case("refine", body, refiner.refine(**body).to_dict()) for body in prompts] + [
        Case("check", body, detector.check(**body).to_dict()) for body in checks
    ]


class Crowd:
    def __init__(self, service: Service, cases: list[Case]) -> None:
        self.service, self.cases = service, cases
        self.counts: Counter[str] = Counter()
        self.gap = 0.0
        self.memory: list[float] = []

    async def ask(self, case: Case) -> None:
        status, result = await post(self.service.port, case.route, case.body)
        if status == 200:
            gap = difference(result, case.expected)
            self.gap = max(self.gap, gap)
            self.counts[f"right {case.route}" if gap < TOLERANCE else "FAULT: wrong result"] += 1
        else:
            self.counts["429" if status == 429 else f"FAULT: {status}"] += 1
            await asyncio.sleep(1)

    async def misbehave(self, case: Case, draw: random.Random) -> None:
        port, body = self.service.port, json.dumps(case.body).encode()
        kind = draw.choice(["bad body", "too large", "dropped in the body", "dropped while waiting"])
        if kind.startswith("dropped"):
            _, writer = await send(port, case.route, body[:9] if "body" in kind else body, len(body))
            await asyncio.sleep(draw.uniform(0, 3))
            writer.transport.abort()
        else:
            large = kind == "too large"
            status, _ = await post(port, case.route, b"" if large else draw.choice(BAD_BODIES), large * 10**9)
            # A body that only the detector refuses needs a place in the queue first.
            kind = kind if status in ((413,) if large else (422, 429)) else f"FAULT: {status} for {kind}"
        self.counts[kind] += 1

    async def client(self, seed: int, until: float) -> None:
        draw = random.Random(seed)
        while time.monotonic() < until:
            case = draw.choice(self.cases)
            await (self.misbehave(case, draw) if draw.random() < 0.3 else self.ask(case))

    async def run(self, clients: int, seconds: float) -> None:
        # The first case is a refinement, which loads every layer, and the last takes the most memory.
        for case in (self.cases[0], self.cases[-1]):
            await self.ask(case)
        print("The overload begins", flush=True)
        until = time.monotonic() + seconds
        running = asyncio.gather(*(self.client(seed, until) for seed in range(clients)))
        for _ in range(10):
            await asyncio.sleep(seconds / 10)
            self.memory.append(self.service.process.memory_info().rss / 1e6)
        await running


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--clients", type=int, default=96)
    options = parser.parse_args()
    with ProcessPoolExecutor(1) as other_process:  # Its copy of the model is gone when it ends.
        cases = other_process.submit(prepare).result()
    assert len({json.dumps(case.expected) for case in cases}) == len(cases)
    with running_service() as service:
        crowd = Crowd(service, cases)
        asyncio.run(crowd.run(options.clients, 60 * options.minutes))
        print(f"{len(cases)} different requests; the service took {service.cpu_seconds:.0f} CPU seconds")
        service.process.terminate()
        print(f"Its log: {service.log.read()!r}")
    print(*(f"{count:7,} {name}" for name, count in sorted(crowd.counts.items())), sep="\n")
    print(f"Largest difference in a risk: {crowd.gap:.1e}")
    print("Resident MB after each tenth:", *(f"{megabytes:.0f}" for megabytes in crowd.memory))
    grows = max(crowd.memory[5:]) > (1 + MEMORY_GROWTH) * max(crowd.memory[:5])
    sys.exit(grows or any(name.startswith("FAULT") for name in crowd.counts))


if __name__ == "__main__":
    main()
