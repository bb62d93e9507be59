"""Time the service at 1, 8 and 32 clients beside `check_many`, on one thread each, by turns.

    python -m benchmarks.service.throughput [--rounds 4] [--rows 80]

Each round has new rows. `check_many` and 32 clients get all of them, and fewer clients get a part.
"""

import argparse
import asyncio
import time
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import torch

from benchmarks.service.harness import Service, difference, post, running_service, short_rows
from halluguard import Detector

IN_PROCESS = 0
SHARE_OF_ROWS = {IN_PROCESS: 1, 32: 1, 8: 0.4, 1: 0.1}


class Run(NamedTuple):
    results: list[Any]
    wall: float
    cpu: float
    latencies: list[float]


def in_process(detector: Detector, rows: list[dict[str, str]]) -> Run:
    wall, cpu = time.perf_counter(), time.process_time()
    results = [check.to_dict() for check in detector.check_many(rows)]
    return Run(results, time.perf_counter() - wall, time.process_time() - cpu, [])


async def through(service: Service, clients: int, rows: list[dict[str, str]]) -> Run:
    results, latencies, waiting = [None] * len(rows), [], iter(enumerate(rows))

    async def client() -> None:
        for index, row in waiting:
            began = time.perf_counter()
            status, results[index] = await post(service.port, "check", row)
            latencies.append(time.perf_counter() - began)
            assert status == 200, results[index]

    wall, cpu = time.perf_counter(), service.cpu_seconds
    await asyncio.gather(*(client() for _ in range(clients)))
    return Run(results, time.perf_counter() - wall, service.cpu_seconds - cpu, latencies)


def rate(runs: list[Run], clock: str) -> float:
    return sum(len(run.results) for run in runs) / sum(getattr(run, clock) for run in runs)


def report(runs: dict[int, list[Run]]) -> None:
    print("| clients | rows | rows/s | of check_many | rows/CPU s | of check_many | p50 | p95 |")
    for clients, own in sorted(runs.items()):
        cells = [str(clients or "check_many"), str(sum(len(run.results) for run in own))]
        for clock in ("wall", "cpu"):
            rounds = [
                rate([ours], clock) / rate([base], clock)
                for ours, base in zip(own, runs[IN_PROCESS], strict=True)
            ]
            share = rate(own, clock) / rate(runs[IN_PROCESS], clock)
            cells += [f"{rate(own, clock):.2f}", f"{share:.0%} ({min(rounds):.0%} to {max(rounds):.0%})"]
        latencies = [seconds for run in own for seconds in run.latencies]
        cells += [f"{np.percentile(latencies, rank):.2f} s" if clients else "" for rank in (50, 95)]
        print(f"| {' | '.join(cells)} |")
    gap = max(
        difference(ours.results, base.results[: len(ours.results)])
        for own in runs.values()
        for ours, base in zip(own, runs[IN_PROCESS], strict=True)
    )
    print(
        f"Brackets hold the worst and the best round. Largest difference from check_many's results: {gap:.1e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--rows", type=int, default=80, help="in each round")
    options = parser.parse_args()
    torch.set_num_threads(1)
    warm_up, *rows = short_rows(1 + options.rounds * options.rows)
    detector, runs = Detector(), defaultdict(list)
    with running_service() as service:

        async def load_both() -> None:
            await asyncio.gather(through(service, 1, [warm_up]), asyncio.to_thread(detector.check, **warm_up))

        asyncio.run(load_both())
        for turn in range(options.rounds):
            for clients in list(SHARE_OF_ROWS)[:: -1 if turn % 2 else 1]:
                part = rows[turn :: options.rounds][: max(1, round(SHARE_OF_ROWS[clients] * options.rows))]
                run = asyncio.run(through(service, clients, part)) if clients else in_process(detector, part)
                runs[clients].append(run)
    report(runs)


if __name__ == "__main__":
    main()
