"""Write to a terminal without letting anyone's text control it."""

import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler

# Control codes, direction overrides and lone surrogates. A Windows line ending is harmless.
_UNSAFE = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def complain(message: str) -> None:
    print(f"halluguard: {printable(' '.join(message.split()))}", file=sys.stderr)


@contextmanager
def warnings_at_end() -> Iterator[None]:
    """Print each of the package's warnings once, unless an error ends the work and says it better."""
    logger, held = logging.getLogger("halluguard"), BufferingHandler(capacity=sys.maxsize)
    logger.addHandler(held)
    try:
        yield
    finally:
        logger.removeHandler(held)
    for message in dict.fromkeys(record.getMessage() for record in held.buffer):
        complain(message)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], object]]:
    """Show a bar on standard error, if that is a terminal. Yields a function to count rows done."""
    # tqdm, because model downloads draw their bars with it and two libraries would overwrite each other.
    from tqdm import tqdm

    layout = "{desc}: {elapsed}" if total == 1 else None
    finished = threading.Event()
    with tqdm(desc=label, total=total, unit="row", bar_format=layout, leave=False, disable=None) as bar:

        def keep_time() -> None:
            while not finished.wait(1):
                bar.refresh()

        clock = threading.Thread(target=keep_time, daemon=True)
        clock.start()
        try:
            yield bar.update
        finally:
            finished.set()
            clock.join()
