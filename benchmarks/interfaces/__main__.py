"""Time every feature through every interface, and print the results as markdown tables.

python -m benchmarks.interfaces DATA [--only help cold real stubbed rows growth overhead] [--cpu]

Only `cold` and `real` load the models' weights. The chat model is always a mock on loopback.
"""

import argparse
import logging
import os
import platform
import time
from pathlib import Path

from benchmarks.interfaces.bench import Bench, cpu_time
from benchmarks.interfaces.chat import chat_server
from benchmarks.interfaces.sections import SECTIONS
from benchmarks.interfaces.texts import Texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    parser.add_argument("--rows", type=int, default=200, help="rows for each interface in the rows section")
    options = parser.parse_args()

    logging.getLogger("halluguard").addFilter(_is_news)
    clock = "CPU" if options.cpu else "Wall"
    print(f"{clock} time, with Python {platform.python_version()} on {os.cpu_count()} cores.\n", flush=True)
    with chat_server() as chat:
        bench = Bench(Texts(options.data), chat, cpu_time if options.cpu else time.perf_counter, options.rows)
        for name, section in SECTIONS.items():
            if name in options.only:
                section(bench)


def _is_news(record: logging.LogRecord) -> bool:
    """A mock's revision is seldom safer. Any other warning means that a call did less than its work."""
    return "no safer" not in record.getMessage()


if __name__ == "__main__":
    main()
