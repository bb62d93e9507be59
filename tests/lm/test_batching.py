import asyncio
import multiprocessing
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor

import pytest

from halluguard.errors import BusyError
from halluguard.lm.batching import Batcher, abandoned

BUDGET = 10


class Model:
    """Items are `(name, size)`. Calls can be lined up behind a first pass that waits for `release`."""

    def __init__(self, **options):
        self.batcher = Batcher(**options)
        self.passes = []
        self._threads = ThreadPoolExecutor(32)
        self._held, self._released = threading.Event(), threading.Event()

    def work(self, items):
        names = [name for name, _ in items]
        if names == ["hold"]:
            self._held.set()
            assert self._released.wait(30)
            return names
        if "bad" in names:
            raise ValueError("bad item")
        for _ in range(max(1, items[0][1] // BUDGET)):
            self.passes.append(names)
            self.batcher.give_way()
        return [name.upper() for name in names]

    def run(self, *items, kind="read", unwanted=None, may_pause=True):
        abandoned.set(unwanted)
        sizes = [size for _, size in items]
        return self.batcher.run(self.work, items, sizes, kind=kind, budget=BUDGET, may_pause=may_pause)

    def hold(self):
        self._threads.submit(self.run, ("hold", 1))
        assert self._held.wait(30)

    def line_up(self, *items, **options):
        waiting = len(self.batcher)
        future = self._threads.submit(self.run, *items, **options)
        while len(self.batcher) == waiting and not future.done():
            time.sleep(0.001)
        return future

    def release(self):
        self._released.set()
        self._threads.shutdown()


@pytest.fixture
def model():
    held = Model(max_waiting=20)
    held.hold()
    yield held
    held.release()


def test_a_lone_call_fills_its_passes_in_order():
    model = Model()
    assert model.run(("a", 6), ("b", 4), ("c", 11), ("d", 1), ("e", 0)) == list("ABCDE")
    assert model.passes == [["a", "b"], ["c"], ["d", "e"]]
    assert model.run() == []


def test_waiting_calls_share_a_pass_with_their_own_kind_only(model):
    calls = [model.line_up((name, 3), kind=name in "ac") for name in "abcd"]
    model.release()
    assert [call.result() for call in calls] == [["A"], ["B"], ["C"], ["D"]]
    assert sorted(model.passes) == [["a", "c"], ["b", "d"]]


async def test_calls_from_asyncio_share_a_pass(model):
    calls = asyncio.gather(*(asyncio.to_thread(model.run, (name, 2)) for name in "abc"))
    while len(model.batcher) < 4:
        await asyncio.sleep(0.001)
    model.release()
    assert await calls == [["A"], ["B"], ["C"]]
    assert len(model.passes) == 1


def test_a_short_call_overtakes_long_ones(model):
    for name in "xyz":
        model.line_up(*[(name, BUDGET)] * 5)
    model.line_up(("short", 2))
    model.release()
    assert ["short"] in model.passes[:2]


def test_short_calls_do_not_starve_a_long_one(model):
    model.line_up(*[("long", BUDGET)] * 3)
    for _ in range(12):
        model.line_up(("short", BUDGET - 1))
    model.release()
    assert model.passes[:6].count(["long"]) == 3


def test_an_item_of_many_passes_lets_smaller_ones_through(model):
    calls = [model.line_up((name, size)) for name, size in [("huge", 90), ("rival", 80), ("middling", 20)]]
    calls += [model.line_up((name, BUDGET)) for name in "abc"]
    model.release()
    assert all(call.result() for call in calls)
    order = [names[0] for names in model.passes]
    assert order[:9] == ["a", "huge", "b", "huge", "c", "huge", "middling", "middling", "huge"]
    assert order[-8:] == ["rival"] * 8


def test_work_that_may_not_pause_is_never_interleaved(model):
    model.line_up(("huge", 30), may_pause=False)
    for name in "abc":
        model.line_up((name, BUDGET))
    model.release()
    assert model.passes[1:4] == [["huge"]] * 3


def test_a_failure_stays_with_its_own_call(model):
    before, bad, after = (model.line_up((name, 2)) for name in ("a", "bad", "b"))
    model.release()
    assert (before.result(), after.result()) == (["A"], ["B"])
    with pytest.raises(ValueError, match="bad item"):
        bad.result()


def test_a_full_queue_refuses_and_recovers(model):
    calls = [model.line_up(("a", 1)) for _ in range(19)]
    with pytest.raises(BusyError, match="20 calls are waiting"):
        model.run(("b", 1))
    model.release()
    assert [call.result() for call in calls] == [["A"]] * 19
    assert model.run(("b", 1)) == ["B"]


def test_an_abandoned_call_takes_no_pass(model):
    unwanted = threading.Event()
    dropped, kept = model.line_up(("a", 1), unwanted=unwanted), model.line_up(("b", 1))
    unwanted.set()
    model.release()
    assert isinstance(dropped.exception(), CancelledError)
    assert (kept.result(), model.passes) == (["B"], [["b"]])


def test_an_abandoned_item_stops_between_its_passes():
    batcher, unwanted, passes = Batcher(), threading.Event(), []

    def work(items):
        for number in range(5):
            batcher.give_way()
            passes.append(number)
            unwanted.set()

    token = abandoned.set(unwanted)
    with pytest.raises(CancelledError):
        batcher.run(work, ["huge"], [50], kind=None, budget=BUDGET, may_pause=True)
    abandoned.reset(token)
    assert passes == [0]


def test_many_threads_each_get_their_own_results():
    model, draw = Model(), random.Random(0)
    calls = [[(f"{i}.{j}x", draw.randrange(45)) for j in range(draw.randrange(5))] for i in range(400)]
    with ThreadPoolExecutor(24) as threads:
        results = list(threads.map(lambda items: model.run(*items, kind=len(items) % 2), calls))
    assert results == [[name.upper() for name, _ in items] for items in calls]
    assert len(model.batcher) == 0


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_process_gets_a_thread_of_its_own():
    model = Model()
    model.run(("a", 1))
    child = multiprocessing.get_context("fork").Process(target=model.run, args=[("b", 1)], daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0


def test_a_thread_that_outlives_the_main_one_is_still_served():
    program = """
import threading
from halluguard.lm.batching import Batcher

def late():
    threading.main_thread().join()
    print(Batcher().run_alone(lambda: "served", 1))

threading.Thread(target=late).start()
"""
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "served\n"
    )
