"""Whose timings they are. Each decoration stands for a new run of the program."""

import os
import subprocess
import sys
import threading
from functools import partial, update_wrapper, wraps

import numpy as np
import pytest

from runtime_plugin import autotune

NOW, RUNS = [0.0], []


def spend(tile, power):
    NOW[0] += float(tile) ** power
    RUNS.append(tile)


def tune(function, values=(8, 32, 128)):
    return autotune({"tile": values}, store="s", timer=lambda: NOW[0], recheck=0)(function)


def work(power, *, tile):
    spend(tile, power)


def other_work(power, *, tile):
    spend(tile, -power)


def closure(power):
    def work(*, tile):
        spend(tile, np.ravel(power)[0])

    return work


def with_default(power):
    def work(power=power, *, tile):
        spend(tile, power)

    return work


def wrapped(power):
    settings = {"power": power}
    return wraps(closure(0))(lambda tile: spend(tile, settings["power"]))


class Work:
    def __init__(self, power):
        self.settings = {"power": power, "owner": self}

    def __call__(self, *, tile):
        spend(tile, self.settings["power"])

    run = __call__


@pytest.mark.parametrize(
    "make",
    [
        lambda power: partial(work, power),
        lambda power: partial(work if power > 0 else other_work, 1),
        lambda power: (lambda tile: spend(tile, 1)) if power > 0 else lambda tile: spend(tile, -1),
        lambda power: closure(np.full(5000, power)),
        lambda power: Work(power).run,
        lambda power: update_wrapper(partial(work, power), closure(0)),
        wrapped,
        closure,
        with_default,
        Work,
    ],
)
def test_other_state_shares_nothing_and_equal_state_all(make):
    assert [tune(make(power)).settle()["tile"] for power in (1, -1)] == [8, 128]
    RUNS.clear()
    for power in 1, -1:
        tune(make(power)).settle()
    assert RUNS == [8, 128]


def test_state_that_cannot_be_compared_shares_nothing(caplog):
    def make(power):
        state = threading.local()
        state.power = power
        return lambda tile: spend(tile, state.power)

    assert [tune(make(power)).settle()["tile"] for power in (1, -1)] == [8, 128]
    assert "Give it a version" in caplog.text


def test_a_value_that_is_added_is_tried():
    assert tune(closure(-1), range(1, 9)).settle() == {"tile": 8}
    assert tune(closure(-1), [*range(1, 9), 512]).settle() == {"tile": 512}
    assert tune(closure(-1), range(1, 5)).settle() == {"tile": 4}


def test_functions_as_values_keep_their_own_timings():
    def run(tile):
        spend(tile(), 1)

    slow, fast, faster = (lambda: 100), (lambda: 2), (lambda: 1)
    for values, best in ([slow, fast], fast), ([fast, slow], fast), ([fast, faster], faster):
        assert tune(run, values).settle()["tile"] is best
    assert tune(run, [slow, partial(int, 200)]).settle()["tile"] is slow
    assert tune(run, [slow, quick := partial(int, 1)]).settle()["tile"] is quick


def test_another_process_finds_the_same_version():
    program = """if True:
        import random, pathlib
        from runtime_plugin.adapters.functions.identity import default_version
        def make(*state):
            return lambda: state and "a" in {"a", "b", "c"}
        state = {"a", "b", "c"}, random.Random(1), pathlib.Path("x"), object(), random, len, make
        print(default_version(make(*state), [], None))"""
    versions = {
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | seed)
        for seed in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    }
    assert len(versions) == 1
