"""The first second does not decide for good."""

import math
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from runtime_plugin import autotune

TILES = [8, 16, 32, 64, 128, 256]


def tuned(clock, cost, **options):
    """`cost` takes the tile and how many calls have been made."""
    return autotune({"tile": TILES}, ["n"], timer=clock, version="1", **options)(
        lambda n, kind=None, *, tile: clock.spend(cost(tile, len(clock.runs)), tile)
    )


def after(calls, function, n=1000):
    for _ in range(calls):
        function(n)
    return function.best(n)["tile"]


def bowl(tile, best):
    return 1 + 0.6 * abs(math.log2(tile / best))


@pytest.mark.parametrize("best", TILES)
def test_a_rising_clock(clock, best):
    step = tuned(clock, lambda tile, at: (1 if tile == best else 1.2) * (1 + max(0, 1 - at / 20)))
    assert after(9000, step) == best


def test_empty_warm_up_calls(clock):
    assert after(9000, tuned(clock, lambda tile, at: tile * 1e-4 if at < 40 else 1 / tile)) == 256


@pytest.mark.parametrize("length", range(1, 41, 3))
def test_a_short_disturbance(clock, length):
    def cost(tile, at):
        return bowl(tile, 64) * (5 if at < length else 1)

    after(300, tuned(clock, cost, store="s"))
    assert after(5000, tuned(clock, cost, store="s")) == 64


def test_drift_is_followed_unless_rechecks_are_off(clock):
    def cost(tile, at):
        return bowl(tile, 256) if at < 200 else 2 * bowl(tile, 16)

    assert after(1200, tuned(clock, cost)) == 16
    clock.runs.clear()
    assert after(5000, tuned(clock, cost, recheck=0)) == 256


def test_sizes_that_are_not_alike_are_tuned_apart(clock):
    @autotune({"tile": TILES}, ["n"], timer=clock)
    def step(n, *, tile):
        clock.spend(bowl(tile, {0: 8, 1: 256, -1: 32, -2: 64, 1000: 16, 1024: 128}[n]))

    assert [step.settle(n)["tile"] for n in (0, 1, -1, -2, 1000, 1024)] == [8, 256, 32, 64, 16, 128]


def test_reset_forgets_a_case_or_all_and_in_the_store_too(clock):
    def make(best):
        @autotune({"tile": TILES}, ["n", "kind"], store="s", version="1", timer=clock, recheck=0)
        def step(n, kind, *, tile):
            clock.spend(bowl(tile, best))

        return step

    def settled(step):
        return [step.settle(*call)["tile"] for call in [(5, "a"), (5000, "a"), (5, "b")]]

    step = make(128)
    assert settled(make(16)) == settled(step) == [16] * 3
    step.reset(5000, "a")
    assert settled(step) == [16, 128, 16]
    make(8).reset()
    assert settled(make(64)) == [64] * 3


@pytest.mark.parametrize("inner_calls", [1, 300])
def test_an_outer_function_is_timed_once_the_inner_has_settled(clock, inner_calls):
    inner = autotune({"t": [1, 2, 4, 8, 16, 32]}, timer=clock)(lambda t: clock.spend(32 / t))

    @autotune({"way": ["tiled", "direct"]}, timer=clock)
    def outer(way):
        for _ in range(inner_calls):
            inner() if way == "tiled" else clock.spend(1.1)

    assert outer.settle() == {"way": "tiled"} and inner.best() == {"t": 32}


def test_a_future_is_timed_until_it_is_done(clock):
    @autotune({"parts": [1, 4, 16]}, timer=clock)
    def launch(parts):
        clock.spend(parts / 100)
        return parts, Future()

    for _ in range(60):
        parts, future = launch()
        _, second = launch()  # it would queue behind the other, so it is no trial
        clock.spend(16 / parts)
        future.set_result(None)
        second.set_result(None)
    assert launch.best() == {"parts": 16}
    with ThreadPoolExecutor(1) as pool:
        pooled = autotune({"t": [1, 9]}, timer=clock)(lambda t: pool.submit(clock.spend, 1 / t))
        assert pooled.settle() == {"t": 9}


@pytest.mark.parametrize("library", ["torch", "cupy"])
@pytest.mark.parametrize("seen_in", ["argument", "result", "nothing"])
def test_a_trial_waits_for_the_gpu_that_its_arrays_are_on(clock, monkeypatch, library, seen_in):
    queued = []

    def wait(*_):
        clock.spend(sum(queued))
        queued.clear()

    class Array:
        device = type("Device", (), {"type": "cuda", "id": 0, "synchronize": wait})()

    names = {"Tensor" if library == "torch" else "ndarray": Array}
    monkeypatch.setitem(sys.modules, library, SimpleNamespace(cuda=Array.device, **names))

    @autotune({"parts": [1, 4, 16]}, timer=clock)
    def launch(arrays, parts):
        clock.spend(parts / 100)
        queued.append(16 / parts)
        return (0, Array()) if seen_in == "result" else None

    for _ in range(60):
        queued.append(len(clock.runs) % 7 * 100)  # the rest of the program's
        launch([Array()] if seen_in == "argument" else [])
    assert launch.best([]) == {"parts": 1 if seen_in == "nothing" else 16}
    assert (len(queued) == 120) == (seen_in == "nothing")


def test_a_configuration_whose_future_fails_is_dropped(clock):
    @autotune({"t": [1, 2, 4]}, timer=clock)
    def launch(t):
        future = Future()
        future.set_exception(KeyError()) if t == 4 else future.set_result(clock.spend(1 / t))
        return future

    assert sum(launch().exception() is not None for _ in range(40)) == 2
    assert launch.settle() == {"t": 2}


def test_work_that_cannot_be_waited_for_is_not_timed(clock):
    lazy = autotune({"t": [4, 1]}, timer=clock)(lambda t: (t for _ in [clock.spend(t)]))
    with pytest.warns(RuntimeWarning, match="returns a generator before its work is done"):
        assert {next(lazy()) for _ in range(30)} == {4} and not lazy.timings()
