"""How many Configs are tried, and which."""

import math

import pytest

from runtime_plugin.adapters.triton.policy import run_trials, unseen_tunables

ROWS = [{"BLOCK": 2**power, "num_warps": warps} for power in range(4, 10) for warps in (2, 4, 8)]
SLOPED = [1 + 0.03 * at for at in range(len(ROWS))]


def tried(estimates, seconds, **options):
    return run_trials(ROWS, estimates, lambda at: estimates, seconds.__getitem__, **options)


def test_fewer_are_tried_where_one_is_clearly_ahead():
    ahead = [1.0] + [3 * each for each in SLOPED[1:]]
    assert list(tried(ahead, ahead)) == [0]
    assert 1 < len(tried(SLOPED, SLOPED)) <= 4


def test_more_are_tried_where_the_timings_contradict_the_estimates():
    seconds = [8 / row["num_warps"] for row in ROWS]
    timed = tried(SLOPED, seconds)
    assert len(timed) > len(tried(SLOPED, SLOPED)) and min(timed.values()) == 1


def test_what_is_compiled_already_is_tried_more_readily():
    assert len(tried(SLOPED, SLOPED, compiled=range(len(ROWS)))) > len(tried(SLOPED, SLOPED))


@pytest.mark.parametrize("count", [1, 7, len(ROWS), 100])
def test_a_count_overrules_the_estimates(count):
    assert len(tried([1.0] + [math.inf] * 17, SLOPED, count=count)) == min(count, len(ROWS))


@pytest.mark.parametrize("count", [None, 1])
def test_trials_go_on_until_one_runs_whatever_was_estimated(count):
    seconds = [math.inf] * 17 + [1.0]
    assert tried([*SLOPED[:17], math.inf], seconds, count=count)[17] == 1
    assert len(tried([math.inf] * 18, [math.inf] * 18, count=count)) == 18


def test_a_tunable_that_no_estimate_depends_on_is_explored():
    blind = [1 + 0.01 * row["num_warps"] for row in ROWS]
    assert unseen_tunables(ROWS, blind) == {"BLOCK"} and not unseen_tunables(ROWS, SLOPED)
    assert len({ROWS[at]["BLOCK"] for at in tried(blind, blind)}) >= 4
