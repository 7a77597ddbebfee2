"""A failure stays at its own sizes, and one that may pass stays out of the store."""

import random
from collections import Counter

import pytest

from runtime_plugin import autotune


class OutOfMemoryError(RuntimeError):
    pass


@pytest.fixture
def make(clock):
    """The largest tile is the fastest. Each function is that of a new run of one program."""

    def make(**options):
        @autotune({"tile": [8, 32, 128]}, ["n"], store="s", version="1", timer=clock, **options)
        def scan(n, broken=(), error=ValueError, *, tile):
            clock.spend(1 / tile, tile)
            if broken is True or tile in broken:
                raise error
            return tile

        return scan

    return make


def outcomes(function, count, *args):
    seen = []
    for _ in range(count):
        try:
            seen.append(function(*args))
        except (ValueError, MemoryError, OutOfMemoryError):
            seen.append("raised")
    return seen


@pytest.mark.parametrize(("broken", "best"), [(8, 128), (128, 32)])
def test_a_configuration_that_raises_twice_is_dropped_for_this_run(make, clock, broken, best):
    seen = outcomes(make(), 60, 100, [broken])
    assert (seen.count("raised"), seen[-1], len(clock.runs)) == (2, best, 60)
    assert make().settle(100) == {"tile": 128}


def test_a_winner_that_begins_to_raise_is_dropped(make):
    scan = make()
    scan.settle(100)
    seen = outcomes(scan, 60, 100, [128])
    assert (seen.count("raised"), seen[-1]) == (3, 32)


def test_sizes_that_never_repeat_still_drop_a_broken_configuration(make):
    scan = make()
    seen = [outcomes(scan, 1, 100_001 + 2 * at, [32])[0] for at in range(200)]
    assert seen.count("raised") < 10 and Counter(seen[-50:]).most_common(1)[0][0] == 128


@pytest.mark.parametrize("skip", [(), ValueError])
@pytest.mark.parametrize("period", [2, 3, 7])
def test_bad_input_is_not_held_against_a_configuration(make, skip, period):
    scan = make(skip=skip)
    assert outcomes(scan, 10, 100, True) == ["raised"] * 10
    for call in range(100):
        outcomes(scan, 1, 100, call % period == 0 or ())
    assert make().settle(100) == {"tile": 128}
    if skip or period != 3:  # that is the very pattern of a broken configuration
        assert scan.settle(100) == {"tile": 128}


def test_rare_bad_input_slows_nothing(make):
    scan, pick = make(recheck=0), random.Random(0)
    sizes = [pick.randint(100, 100_000) for _ in range(20)]
    for n in sizes:
        scan.settle(n)
    seen = [outcomes(scan, 1, pick.choice(sizes), pick.random() < 0.01 or ()) for _ in range(3000)]
    assert {each for (each,) in seen} == {128, "raised"}


def test_skip_moves_on_within_the_call_and_is_stored_for_the_exact_sizes(make, clock):
    scan = make(skip=ValueError)
    assert scan.settle(1026) == {"tile": 128} and scan(1030) == 128
    assert "raised" not in outcomes(scan, 40, 1030, [128])
    assert (scan.best(1026), scan.best(1030)) == ({"tile": 128}, {"tile": 32})
    clock.runs.clear()
    again = make(skip=ValueError, recheck=0)
    assert outcomes(again, 40, 1030, [128])[-1] == 32 and 128 not in clock.runs
    assert again.settle(1026) == {"tile": 128}


@pytest.mark.parametrize("error", [MemoryError, OutOfMemoryError])
@pytest.mark.parametrize("is_skipped", [False, True])
def test_a_lack_of_memory_is_never_stored(make, error, is_skipped):
    skip = error if is_skipped else ()
    assert outcomes(make(skip=skip), 60, 100, [128], error)[-1] == 32
    assert outcomes(make(skip=skip), 3, 100, True, error) == ["raised"] * 3
    assert make(skip=skip).settle(100) == {"tile": 128}
