"""A run's folder: every finished step, kept as it finishes, and the files that people read."""

import hashlib
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from halluguard.errors import HalluGuardError, InputError
from halluguard.storage import write_whole

FORMAT_VERSION = 1
ROWS, SUMMARY, REPORT = "rows.jsonl", "summary.json", "report.html"
_STEPS = "steps.sqlite"


class RunStopped(HalluGuardError):
    """No later row could succeed, so the run ends. What it has finished is kept."""


class Step(NamedTuple):
    value: Any
    seconds: float
    """How long the work took when it was done."""


class RunFolder:
    """Safe under threads. A second process is kept out for as long as the first has it open."""

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path, self._database = path, database
        self._lock = threading.Lock()
        self._in_progress: WeakValueDictionary[str, Any] = WeakValueDictionary()

    def once(self, identity: object, work: Callable[[], Any]) -> Step:
        """Do `work` unless it has been done under this identity. Both are plain JSON. Errors are not kept."""
        with self._lock:
            turn = self._in_progress.setdefault(_key(identity), threading.Lock())
        with turn:
            if step := self.recall(identity):
                return step
            started = time.perf_counter()
            return self.keep(identity, work(), time.perf_counter() - started)

    def recall(self, identity: object) -> Step | None:
        found = self._execute("SELECT value, seconds FROM steps WHERE key = ?", _key(identity))
        try:
            return Step(json.loads(found[0]), found[1]) if found else None
        except ValueError as error:
            raise RunStopped(_advice(self.path, error)) from error

    def keep(self, identity: object, value: object, seconds: float = 0.0) -> Step:
        text = json.dumps(value)
        self._execute("REPLACE INTO steps VALUES (?, ?, ?)", _key(identity), text, seconds)
        return Step(json.loads(text), seconds)

    def write(self, name: str, text: str) -> None:
        write_whole(self.path / name, text.encode(errors="replace"))

    def _execute(self, statement: str, *values: object) -> Any:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            raise RunStopped(_advice(self.path, error)) from error


@contextmanager
def open_folder(path: Path) -> Iterator[RunFolder]:
    if not (path / _STEPS).exists() and any((path / name).exists() for name in (ROWS, SUMMARY, REPORT)):
        raise InputError(
            f"{path} holds files that a run would overwrite, but no {_STEPS}: use another folder."
        )
    try:
        path.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path / _STEPS, timeout=0, isolation_level=None, check_same_thread=False)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"Cannot write to {path} ({error}): use another folder.") from error
    with closing(database):
        try:
            _prepare(database, path)
        except sqlite3.Error as error:
            raise InputError(_advice(path, error)) from error
        yield RunFolder(path, database)


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer HalluGuard: upgrade, or use another folder.")
    database.executescript(
        f"""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        CREATE TABLE IF NOT EXISTS steps (key TEXT PRIMARY KEY, value TEXT NOT NULL, seconds REAL NOT NULL);
        PRAGMA user_version = {FORMAT_VERSION};
        """
    )


def _advice(path: Path, error: Exception) -> str:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
        return f"Another run is using {path}: wait for it, or use another folder."
    return (
        f"{path / _STEPS} is damaged or cannot be written ({error}): free some space, or use another folder."
    )


def _key(identity: object) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
