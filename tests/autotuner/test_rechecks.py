"""Choices that are taken back. The clock is made up: a run's time is what a function says."""

import math
import pickle
import random

import pytest
from blur_program import BLUR, TILES, best_tile, run, seconds

from runtime_plugin import Autotuner, Model, SeqtuneError

FIVE = {8: 1.0, 16: 1.3, 32: 2.0, 64: 4.0, 128: 9.0}


def tuner_of(tiles, **options):
    return Autotuner(
        Model.declare(BLUR | {"values": {"tile": list(tiles)}}).bind("smp2"), **options
    )


def serve(auto, calls, cost, noise=0.0, seed=0, slow_share=0.0):
    """The tiles run by a program that times only its trials. `cost` takes the call and the tile."""
    chance, tiles = random.Random(seed), []
    for call in range(calls):
        decision = auto.choose(n=1000)
        tiles.append(decision.tunables["tile"])
        if decision.trial:
            factor = chance.lognormvariate(0, noise) * (10 if chance.random() < slow_share else 1)
            auto.record(decision, 1e-3 * cost(call, tiles[-1]) * factor, n=1000)
    return tiles


def steady(costs):
    return lambda _, tile: costs[tile]


@pytest.mark.parametrize("ramp", [20, 60, 200])
@pytest.mark.parametrize("direction", [1, -0.5])
@pytest.mark.parametrize("best", TILES)
def test_a_clock_that_rises_or_falls_slows_all_rivals_alike(best, direction, ramp):
    def cost(call, tile):
        return (1 if tile == best else 1.2) * (1 + direction * max(0, 1 - call / ramp))

    assert serve(tuner_of(TILES, recheck=0), 100, cost)[-1] == best


@pytest.mark.parametrize("disturbed", range(1, 41))
def test_a_disturbed_start_is_not_kept_after_a_restart(tmp_path, disturbed):
    def cost(call, tile):
        return (1 + 0.6 * abs(math.log2(tile / 64))) * (5 if call < disturbed else 1)

    serve(tuner_of(TILES, store=tmp_path), 100, cost)
    serve(again := tuner_of(TILES, store=tmp_path), 1000, lambda _, tile: cost(99, tile))
    assert best_tile(again, 1000) == best_tile(tuner_of(TILES, store=tmp_path), 1000) == 64


def test_empty_warm_up_calls_do_not_decide():
    auto = tuner_of([8, 32, 128])
    tiles = serve(auto, 1000, lambda call, tile: tile * 1e-1 if call < 30 else 128e3 / tile)
    assert tiles[40] == 8 and best_tile(auto, 1000) == 128


@pytest.mark.parametrize("records_all", [False, True])
def test_a_machine_that_gets_busy_gets_fewer_threads_and_its_store_the_new_times(records_all):
    auto, busy = tuner_of([1, 2, 4, 8]), {1: 4, 2: 2, 4: 3.5, 8: 6}
    for costs in ({1: 4, 2: 2, 4: 1.2, 8: 0.8}, busy):
        if records_all:
            run(auto, 1000, 1000, lambda n, tile, costs=costs: 1e-3 * costs[tile])
        else:
            serve(auto, 1000, steady(costs))
        assert best_tile(auto, 1000) == min(costs, key=costs.get)
    assert {row["tile"]: 1e3 * row["seconds"] for row in auto.timings()} == pytest.approx(busy)


@pytest.mark.parametrize("seed", range(10))
def test_a_winner_that_gets_twice_as_slow_is_replaced_within_1000_calls(seed):
    auto = tuner_of(FIVE)
    serve(auto, 300 + 37 * seed, steady(FIVE), 0.05, seed)
    serve(auto, 1000, steady(FIVE | {8: 2.0}), 0.05, seed, slow_share=0.02)
    assert best_tile(auto, 1000) == 16


def test_a_near_tie_after_a_change_is_played_off_and_stored(tmp_path):
    close = {8: 1.0, 16: 1.03, 32: 1.06, 64: 1.1, 128: 1.2}
    for seed in range(40):
        auto = tuner_of(close, store=tmp_path / str(seed))
        serve(auto, 300, steady(close))
        tiles = serve(auto, 1000, steady(close | {8: 2.0}), 0.05, seed, slow_share=0.02)
        assert tiles[-100:].count(16) > 90
        assert best_tile(tuner_of(close, store=tmp_path / str(seed)), 1000) == 16


@pytest.mark.parametrize("loser", [16, 32, 64, 128])
def test_a_loser_that_gets_fastest_is_found_within_20000_calls(loser):
    auto = tuner_of(FIVE)
    serve(auto, 300, steady(FIVE), 0.05, loser)
    serve(auto, 20000, steady(FIVE | {loser: 0.8}), 0.05, loser, slow_share=0.02)
    assert best_tile(auto, 1000) == loser


@pytest.mark.parametrize("count", [5, 8])
def test_close_rivals_do_not_starve_the_one_that_was_slowest(count):
    costs = {8 << at: 1 + at / 20 for at in range(count)}
    auto, slowest = tuner_of(costs), max(costs)
    serve(auto, 100, steady(costs | {slowest: 2}))
    serve(auto, 3000, steady(costs | {slowest: 0.5}), 0.05)
    assert best_tile(auto, 1000) == slowest


@pytest.mark.parametrize("phase", [0, 1])
@pytest.mark.parametrize("starts_wrong", [False, True])
def test_heavy_and_light_calls_in_turn_hide_no_winner(phase, starts_wrong):
    costs = {8: 2, 16: 1.6, 32: 1, 64: 1.3}
    auto = tuner_of(costs)
    if starts_wrong:
        serve(auto, 100, steady(costs | {32: 3, 64: 3}))
    calls = 100_000 if starts_wrong else 100
    serve(auto, calls, lambda call, tile: costs[tile] * (1 + (call + phase) % 2), 0.05)
    assert best_tile(auto, 1000) == 32


@pytest.mark.parametrize("queued", [30, 200, 400, 1000])
def test_timings_may_be_recorded_long_after_their_calls(queued):
    auto = tuner_of(FIVE)
    serve(auto, 100, steady(FIVE))
    for _ in range(60):
        for each in [auto.choose(n=1000) for _ in range(queued)]:
            if each.trial:
                auto.record(each, 1e-3 * (FIVE | {8: 4})[each.tunables["tile"]], n=1000)
    assert best_tile(auto, 1000) == 16


def test_many_short_runs_correct_their_store_within_the_same_budget(tmp_path):
    serve(tuner_of(FIVE, store=tmp_path), 100, steady(FIVE | {8: 4}))
    runs = [serve(tuner_of(FIVE, store=tmp_path), 300, steady(FIVE), 0.05, n) for n in range(100)]
    assert runs[0][0] == 16 and runs[20][0] == 8
    assert sum(FIVE[tile] for tiles in runs[20:] for tile in tiles) < 1.02 * 80 * 300


def test_what_was_reset_leaves_room_for_new_timings():
    auto = tuner_of(FIVE)
    for _ in range(16_000):  # each leaves more than 13 lines, and 200,000 may be in force
        auto.reset()
        serve(auto, 16, steady(FIVE))
    auto.reset()
    serve(auto, 100, steady(FIVE | {128: 0.5}))
    assert best_tile(auto, 1000) == 128


@pytest.mark.parametrize("costs", [FIVE, {8: 1, 16: 1.03, 32: 1.05, 64: 1.1, 128: 300}])
@pytest.mark.parametrize("seed", range(3))
def test_on_a_steady_machine_rechecks_are_cheap_and_change_nothing(costs, seed):
    auto = tuner_of(costs)
    serve(auto, 100, steady(costs))
    kept = auto.to_bytes()
    tiles = serve(auto, 40000, steady(costs), 0.05, seed, slow_share=0.02)
    assert 1 < sum(map(costs.get, tiles)) / len(tiles) < 1.02
    assert auto.to_bytes() == kept


def test_work_that_alternates_outside_the_sizes_changes_nothing():
    auto = tuner_of(FIVE)
    serve(auto, 100, steady(FIVE))
    for period in (2, 3, 4):
        serve(auto, 10000, lambda call, tile, p=period: FIVE[tile] * (5 if call % p else 1))
        assert best_tile(auto, 1000) == 8


@pytest.mark.parametrize("options", [{"recheck": 0}, {"trials": 0}])
def test_rechecks_can_be_turned_off(options):
    taught = tuner_of(FIVE)
    serve(taught, 100, steady(FIVE))
    auto = pickle.loads(pickle.dumps(tuner_of(FIVE, **options)))
    auto.merge(taught.to_bytes())
    assert not any(auto.choose(n=1000).trial for _ in range(2000))


def test_a_program_that_stops_timing_runs_only_the_winner():
    auto = tuner_of(FIVE)
    serve(auto, 100, steady(FIVE))
    decisions = [auto.choose(n=1000) for _ in range(50000)]
    assert {each.tunables["tile"] for each in decisions} == {8}
    assert 0 < sum(each.trial for each in decisions) < 10


def test_a_rival_that_must_compile_waits_until_it_has_earned_that(tmp_path):
    compiled = set()

    def cost(_, tile):
        seconds = FIVE[tile] + 5000 * (tile not in compiled)
        compiled.add(tile)
        return seconds

    serve(tuner_of(FIVE, store=tmp_path), 100, cost)
    assert set(serve(tuner_of(FIVE, store=tmp_path), 5000, lambda _, tile: 2 * FIVE[tile])) == {8}


def test_a_machine_that_keeps_changing_is_followed_and_does_not_fill_the_store(tmp_path):
    auto, sizes = tuner_of(FIVE, store=tmp_path), []
    for turn in range(16):
        serve(auto, 3000, steady(FIVE | {8: 1 + turn % 2}))
        assert best_tile(auto, 1000) == (16 if turn % 2 else 8)
        sizes.append(sum(path.stat().st_size for path in tmp_path.iterdir()))
    assert sizes[0] < sizes[4] == sizes[-1]


def test_choices_depend_only_on_the_recorded_seconds():
    def cost(call, tile):
        return FIVE[tile] * (3 if tile == 8 and call > 2000 else 1)

    one, other, chance = tuner_of(FIVE), tuner_of(FIVE), random.Random(0)
    for call in range(5000):
        n = chance.choice([1000, 1016, 4096])
        other.best(n=chance.choice([1000, 1016, 77]))  # as a rank that writes the log does
        decisions = [auto.choose(n=n) for auto in (one, other)]
        assert decisions[0] == decisions[1] and decisions[0].trial == decisions[1].trial
        if decisions[0].trial:
            taken = n * cost(call, decisions[0].tunables["tile"]) * chance.lognormvariate(0, 0.05)
            for auto, decision in zip((one, other), decisions, strict=True):
                auto.record(decision, taken, n=n)
    assert best_tile(one, 1000) == 16


def test_reset_forgets_a_case_or_all_in_the_store_too(tmp_path):
    auto = tuner_of(TILES, store=tmp_path)
    for n in (5000, 90000):
        run(auto, n, time=lambda n, tile: None if tile == 8 else seconds(n, tile))
    before = auto.to_bytes()
    auto.reset(n=5016)  # which shares the case of 5000
    auto.merge(before)
    for each in (auto, tuner_of(TILES, store=tmp_path)):
        assert {row["n"] for row in each.timings()} == {90000}
        assert each.choose(n=5000).trial and not each.choose(n=90000).trial
    assert run(auto, 5000, time=lambda n, tile: seconds(n, tile, ideal=8))[-1] == 8
    for lines in (before + auto.to_bytes(), auto.to_bytes() + before):
        (other := tuner_of(TILES)).merge(lines)
        assert sorted(map(str, other.timings())) == sorted(map(str, auto.timings()))
    auto.reset()
    assert auto.timings() == tuner_of(TILES, store=tmp_path).timings() == []


def test_reset_also_hides_a_folder_that_is_only_read(tmp_path):
    folders = [tmp_path / "shipped", tmp_path / "own"]
    run(tuner_of(TILES, store=folders[0]), 5000)
    tuner_of(TILES, store=folders).reset()
    assert tuner_of(TILES, store=folders).choose(n=5000).trial
    assert not tuner_of(TILES, store=folders[0]).choose(n=5000).trial


@pytest.mark.parametrize("recheck", [-0.1, 2, math.nan, "0.02", True, None])
def test_a_wrong_share_is_refused(recheck):
    with pytest.raises(SeqtuneError, match="recheck is"):
        tuner_of(TILES, recheck=recheck)
