"""Each section measures one thing, and prints it as a markdown table."""

import asyncio
import gc
import json
import subprocess
import sys
import tracemalloc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.interfaces.bench import Bench
from benchmarks.interfaces.features import FEATURES, ON_ROWS
from benchmarks.interfaces.interfaces import INTERFACES
from benchmarks.interfaces.texts import Case

_LARGE_FILE = 10_000


def help_time(bench: Bench) -> None:
    def seconds(*command: object) -> float:
        run = partial(subprocess.run, command, check=True, capture_output=True)
        return median(bench.seconds(run) for _ in range(5))

    ours, bare = (
        seconds(Path(sys.executable).with_name("halluguard"), "--help"),
        seconds(sys.executable, "-c", ""),
    )
    print(f"`halluguard --help` takes {ours:.2f} s, of which Python's own start is {bare:.2f} s.\n")


def cold(bench: Bench) -> None:
    def row(title: str, feature: str, interface: str, case: Case) -> list[str]:
        bench.chat.answer_as_in(case := FEATURES[feature].shape(case))
        command = [sys.executable, "-m", "benchmarks.interfaces.first_call"]
        began = bench.clock()
        peak = subprocess.check_output(command, input=json.dumps([feature, interface, asdict(case)]).encode())
        return [title, interface, f"{bench.clock() - began:.1f}", f"{float(peak):.1f}"]

    short = bench.texts.case()
    clean = Case("When was the player born?", short.answer, short.context)
    calls = [
        ("refine a clean prompt", "refine", "CLI", clean),
        *(("guard", "guard", interface, short) for interface in INTERFACES),
        ("check on knowledge", "check on knowledge", "CLI", short),
    ]
    _table(
        "Cold: a new process from its start to its end, for one short call with the real models.",
        ["feature", "interface", "seconds", "peak GB"],
        (row(*call) for call in calls),
    )


def real(bench: Bench) -> None:
    def row(feature: str) -> list[str]:
        return [feature, *(_cell(bench.time(feature, name, short), "{:.2f}") for name in INTERFACES)]

    short = bench.texts.case()
    for feature in ("refine", "check on knowledge", "check on samples", "eval"):
        bench.time(feature, "Python", short)
    for interface in INTERFACES:
        bench.time("guard", interface, short)
    _settle()
    # Their time is that of several checks, and the stubbed table shows what each interface adds.
    python_only = ("guard, pasted source", "samples", "revise")
    _table(
        "Warm, with the real models: seconds for one call with a 30-word answer and 100 words of context.",
        ["feature", *INTERFACES],
        (row(feature) for feature in FEATURES if feature not in python_only),
    )
    calls = [(feature, feature, short) for feature in python_only]
    calls.append(("guard, 50,000 words of context", "guard", bench.texts.case(context_words=50_000)))
    _table(
        "The same through Python alone.",
        ["feature", "seconds", "chat calls"],
        (
            [title, f"{bench.time(name, 'Python', case):.2f}", str(bench.chat_calls)]
            for title, name, case in calls
        ),
    )


def stubbed(bench: Bench) -> None:
    short, *large = bench.texts.case(), bench.texts.case(2_000, 2_000), bench.texts.case(context_words=50_000)

    def cell(feature: str, interface: str) -> str:
        if bench.time(feature, interface, short) is None:
            return ""
        shape = FEATURES[feature].shape
        times = [median(bench.time(feature, interface, short) for _ in range(3))]
        times += [bench.time(feature, interface, case) for case in large if shape(case) != shape(short)]
        return " / ".join(f"{1000 * seconds:,.0f}" for seconds in times)

    with _warm_stub(bench):
        _table(
            "Warm, with the models' passes stubbed: milliseconds for the short call / a 2,000-word answer on "
            "2,000 words of context / a 30-word answer on 50,000.",
            ["feature", *INTERFACES, "chat calls"],
            (
                [feature, *(cell(feature, name) for name in INTERFACES), _chat_calls(bench, feature)]
                for feature in FEATURES
            ),
        )


def rows(bench: Bench) -> None:
    def seconds(feature: str, interface: str, count: int) -> float | None:
        return bench.seconds(partial(ON_ROWS[feature], INTERFACES[interface], bench.texts.rows(count)))

    def rate(feature: str, interface: str) -> str:
        taken = seconds(feature, interface, 20) and seconds(feature, interface, bench.rows)
        return _cell(taken and bench.rows / taken, "{:,.0f}")

    with_batches = ["Python", "LangChain", "CLI", "Service"]
    with _warm_stub(bench):
        _table(
            f"Rows a second on {bench.rows:,} rows of a claim and 40 words of context, with passes stubbed.",
            ["feature", *with_batches],
            ([feature, *(rate(feature, name) for name in with_batches)] for feature in ON_ROWS),
        )
        taken = seconds("check on context", "CLI", _LARGE_FILE)
    print(f"`halluguard check` takes {taken:.0f} s on a file of {_LARGE_FILE:,} such rows.\n")


def growth(bench: Bench) -> None:
    texts, call = bench.texts, bench.prepared
    subjects: list[tuple[str, int, Callable[[int], Callable[[], None]]]] = [
        ("words of answer", 200, lambda n: call("check on context", "Python", texts.case(n, 800))),
        ("words of context", 5_000, lambda n: call("guard", "Python", texts.case(context_words=n))),
        ("words of prompt", 5_000, lambda n: call("refine", "Python", texts.case(context_words=n))),
        ("stray marks in a prompt", 200, lambda n: call("guard", "Python", texts.littered(n))),
        ("turns of conversation", 20, lambda n: call("guard", "Python", texts.conversation(n))),
        ("words of stream", 200, lambda n: call("stream", "OpenAI", texts.case(n, 800))),
        ("the same, by sentence", 200, lambda n: call("stream by sentence", "OpenAI", texts.case(n, 2_000))),
        ("rows", 50, lambda n: partial(ON_ROWS["check on context"], INTERFACES["Python"], texts.rows(n))),
    ]

    def row(title: str, usual: int, prepare: Callable[[int], Callable[[], None]]) -> list[str]:
        times = [1000 * median(bench.seconds(prepare(usual)) for _ in range(3))]
        times.append(1000 * bench.seconds(prepare(10 * usual)))
        peaks = [_peak_megabytes(prepare(size)) for size in (usual, 10 * usual)]
        cells = (f"{one:,.1f} | {ten:,.1f} | {ten / one:.1f}" for one, ten in (times, peaks))
        return [title, f"{usual:,}", *cells]

    with _warm_stub(bench):
        _table(
            "At ten times the usual size, with passes stubbed. A ratio of 10 is linear. Memory is the peak "
            "of Python's objects and the hidden states.",
            ["what grows", "usual", "ms", "at 10x", "ratio", "MB", "at 10x", "ratio"],
            (row(*subject) for subject in subjects),
        )


def overhead(bench: Bench) -> None:
    from benchmarks.interfaces.overhead import ANSWER, PAIRS, STAGE_SECONDS, WAYS, measure

    bench.chat.answer_as_in(Case("", ANSWER))
    cells, delays = asyncio.run(measure())
    _table(
        f"Milliseconds that an adapter adds to a five-word answer, as the median of {PAIRS} pairs of calls: "
        "wall time, and in brackets CPU time with any background work.",
        ["adapter", *WAYS],
        ([adapter, *by_way.values()] for adapter, by_way in cells.items()),
    )
    print(
        f"When refining and checking take {1000 * STAGE_SECONDS:.0f} ms each, `annotate` delays the first "
        f"token by {min(delays):.0f} to {max(delays):.0f} ms.\n"
    )


@contextmanager
def _warm_stub(bench: Bench) -> Iterator[None]:
    from benchmarks.interfaces.stub import stubbed_passes

    with stubbed_passes():
        for interface in INTERFACES:
            bench.time("samples", interface, bench.texts.case())
        _settle()
        yield


def _settle() -> None:
    """With every framework imported, one full collection would add half a second to whichever call met it."""
    gc.freeze()


def _chat_calls(bench: Bench, feature: str) -> str:
    """Of the last call made. It shows whether samples were drawn, or a revision was asked for."""
    return "" if feature.startswith(("refine", "check")) else str(bench.chat_calls)


def _peak_megabytes(call: Callable[[], None]) -> float:
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def _cell(value: float | None, form: str) -> str:
    return "" if value is None else form.format(value)


def _table(caption: str, columns: Sequence[str], lines: Iterable[Sequence[str]]) -> None:
    print(f"{caption}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
    for line in lines:
        print(f"| {' | '.join(line)} |", flush=True)
    print()


# A new process inherits its parent's peak memory, so `cold` comes before anything large is loaded.
SECTIONS = {"help": help_time} | {
    each.__name__: each for each in (cold, real, stubbed, rows, growth, overhead)
}
