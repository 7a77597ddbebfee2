"""`frozen` on an Autotuner."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from runtime_plugin import Autotuner, Model, frozen


@pytest.fixture
def auto():
    kernel = {"name": "k", "sizes": ["n"], "tunables": ["t"], "values": {"t": [1, 2, 4]}}
    return Autotuner(Model.declare(kernel).bind("host"))


def test_nothing_is_tried_on_any_thread_until_the_last_block_ends(auto):
    with frozen(), ThreadPoolExecutor(1) as pool:
        with pytest.raises(KeyError), frozen():
            raise KeyError
        assert not auto.choose(n=5).trial and not pool.submit(auto.choose, n=6).result().trial
    assert auto.choose(n=5).trial


def test_timings_change_no_answer_before_the_end(auto):
    with frozen():
        first = auto.choose(n=5)
        for each in auto.tuner.top(3, n=5) * 8:
            auto.record(each, 1 / each.tunables["t"], n=5)
        assert auto.choose(n=5) == auto.best(n=5) == first
    with frozen():
        assert (first.tunables, auto.choose(n=5).tunables) == ({"t": 1}, {"t": 4})


def test_an_answer_that_fails_is_replaced(auto):
    with frozen():
        first = auto.choose(n=5)
        auto.record(first, None, n=5)
        assert auto.choose(n=5) != first
