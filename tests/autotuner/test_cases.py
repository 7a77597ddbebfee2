"""Which sizes a timing or a failure belongs to."""

import random

import pytest
from blur_program import TILES, best_tile, blur_tuner, run, seconds

from runtime_plugin import Decision, SeqtuneError

SIZES = [9, 101, 103, 121, 145, 171, 173]


def tile(value):
    return Decision.from_row({"tile": value})


def except_for(failing):
    return lambda n, tile: None if tile == failing else seconds(n, tile)


@pytest.mark.parametrize(
    ("first", "second", "shares"),
    [
        (1000, 1016, True),
        (1001, 1023, True),
        (51200, 53248, True),  # both are multiples of the largest tile
        (1000, 1024, False),
        (4097, 4096, False),
        (1000, 1008, False),
        (65536, 66048, False),  # only one is a power of two
        (1000, 1208, False),
        (1, 0, False),
        (0, -1, False),
        (-1000, -1016, False),
        (1000, -1000, False),
    ],
)
def test_close_sizes_share_a_case_only_if_they_are_aligned_alike(tmp_path, first, second, shares):
    for a, b in ((first, second), (second, first)):
        auto = blur_tuner(store=tmp_path / str(a))
        assert run(auto, a, time=lambda n, tile: seconds(9, tile, 16))[-1] == 16
        decision = auto.choose(n=b)
        assert decision.trial != shares and decision.tunables == {"tile": 16}  # its first trial
        last = run(auto, b, time=lambda n, tile: seconds(9, tile, 16 if shares else 256))[-1]
        again = blur_tuner(store=tmp_path / str(a))
        assert (best_tile(again, a), best_tile(again, b)) == (16, last)
        assert last == (16 if shares else 256)


def test_constraints_see_a_size_of_zero_as_it_is():
    auto = blur_tuner(constraints=["n % tile == 0"])
    assert run(auto, 0, time=lambda n, tile: seconds(9, tile))[-1] == 64
    assert set(run(auto, -8, time=lambda n, tile: seconds(9, tile))) == {4, 8}
    with pytest.raises(SeqtuneError, match="nothing fits"):
        auto.choose(n=-3)


@pytest.mark.parametrize("settles_first", [False, True])
def test_a_failure_belongs_to_its_exact_sizes(tmp_path, settles_first):
    auto = blur_tuner(store=tmp_path)
    run(auto, 1000, 60 * settles_first)
    tiles = run(auto, 1000, time=except_for(64))
    assert tiles.count(64) == 1 and tiles[-1] in (32, 128)
    for each in (blur_tuner(store=tmp_path), auto):
        assert run(each, 1016)[-1] == 64
        assert 64 not in run(each, 1000, 5000)


def test_what_fails_at_all_sizes_is_not_tried_at_each():
    auto = blur_tuner()
    tiles = [run(auto, n, 1, except_for(64))[0] for n in range(100001, 104001, 2)]
    assert tiles.count(64) == 3 and best_tile(auto, 105001) in (32, 128)


def test_sizes_at_which_all_fails_do_not_spoil_their_case():
    auto = blur_tuner()
    for n in (1001, 1003, 1005, 1007):
        with pytest.raises(SeqtuneError, match="nothing fits"):
            run(auto, n, time=lambda n, tile: None)
    assert run(auto, 1009)[-1] == 64


def run_short_of_memory(auto, calls, failing):
    tiles = []
    for _ in range(calls):
        decision = auto.choose(n=1000)
        tiles.append(decision.tunables["tile"])
        if tiles[-1] in failing:
            auto.record_passing_failure(decision, n=1000)
        elif decision.trial:
            auto.record(decision, seconds(1000, tiles[-1]), n=1000)
    return tiles


@pytest.mark.parametrize("settles_first", [False, True])
def test_a_passing_failure_is_not_stored_and_is_tried_again(tmp_path, settles_first):
    auto = blur_tuner(store=tmp_path)
    run(auto, 1000, 60 * settles_first)
    tiles = run_short_of_memory(auto, 100, {32, 64, 128})
    assert tiles.count(64) == 1 and tiles[-1] in (16, 256)
    assert b"failed" not in auto.to_bytes()
    run_short_of_memory(auto, 20000, ())
    assert best_tile(auto, 1000) == 64


def test_a_win_that_a_passing_failure_caused_is_not_final(tmp_path):
    run_short_of_memory(blur_tuner(store=tmp_path), 100, {32, 64, 128})
    assert run(blur_tuner(store=tmp_path), 1000)[-1] == 64


def test_what_keeps_failing_in_passing_is_tried_ever_more_rarely():
    assert run_short_of_memory(blur_tuner(), 100000, {64}).count(64) <= 4


def test_after_all_have_failed_in_passing_the_next_call_starts_again():
    auto = blur_tuner()
    assert sorted(run_short_of_memory(auto, len(TILES), TILES)) == TILES
    with pytest.raises(SeqtuneError, match="nothing fits"):
        auto.choose(n=1000)
    assert run(auto, 1000)[-1] == 64


def test_a_measured_time_needs_no_repeat_and_keeps_its_sizes():
    auto, tried = blur_tuner(), []
    while (decision := auto.choose(n=1000)).trial:
        tried.append(decision.tunables["tile"])
        auto.record_measured(decision, seconds(1000, tried[-1]), n=1000)
    assert sorted(tried) == TILES and decision == tile(64)
    sizes = range(1001, 1041, 2)
    for n in sizes:
        auto.record_measured(tile(8), 0.5, n=n)
    assert [row["n"] for row in auto.timings() if row["seconds"] == 0.5] == list(sizes)


@pytest.mark.parametrize("values", [[*range(1, 9), 512], [*range(2, 9), 512]])
def test_a_value_that_is_added_is_tried_though_the_budget_was_spent(tmp_path, values):
    def time(n, tile):
        return 1 / tile

    assert run(blur_tuner(store=tmp_path, values={"tile": [*range(1, 9)]}), 100, 99, time)[-1] == 8
    assert run(blur_tuner(store=tmp_path, values={"tile": values}), 100, 99, time)[-1] == 512
    assert not blur_tuner(store=tmp_path, values={"tile": values}).choose(n=100).trial


def test_what_is_hopeless_in_the_cases_around_is_left_to_the_rechecks(tmp_path):
    auto = blur_tuner(store=tmp_path)
    for n in (1001, 1201, 1451):
        assert set(run(auto, n)) == set(TILES)
    assert set(run(auto, 1751)) == {32, 64, 128}
    assert not blur_tuner(store=tmp_path).choose(n=1751).trial
    assert set(run(auto, 1600)) == set(TILES)  # it is aligned differently
    run(auto, 1751, 10000, lambda n, tile: seconds(n, tile) if tile != 512 else 0.7e-6 * n)
    assert best_tile(auto, 1751) == 512


def test_a_case_that_is_unlike_those_around_tries_all():
    auto = blur_tuner()
    for n in (1001, 1201, 1451):
        run(auto, n)
    assert run(auto, 1751, time=lambda n, tile: seconds(n, tile, ideal=512))[-1] == 512


@pytest.mark.parametrize("seed", range(6))
def test_whatever_happens_no_choice_is_illegal_or_has_failed_at_its_sizes(seed):
    chance, failed, ideal = random.Random(seed), set(), 64
    autos = [blur_tuner(chance.choice([2, 5, 8]), constraints=["tile <= n"]) for _ in range(2)]
    for _ in range(8000):
        auto, n, event = chance.choice(autos), chance.choice(SIZES), chance.random()
        try:
            decision = auto.choose(n=n) if event < 0.98 else auto.best(n=n)
        except SeqtuneError as error:
            assert error.status == "nothing_fits"
            auto.reset(n=n)
            failed.clear()
            continue
        value = decision.tunables["tile"]
        assert value <= n and (auto, n, value) not in failed
        if event < 0.002:
            auto.record(decision, None, n=n)
            failed.add((auto, n, value))
        elif event < 0.006:
            auto.record_passing_failure(decision, n=n)
        elif event < 0.007:
            ideal = chance.choice(TILES)
        elif event < 0.008:  # the other may have a later generation, which voids the failures
            auto.merge(b"".join(each.to_bytes() for each in autos))
            failed = {each for each in failed if each[0] is not auto}
        elif decision.trial and event < 0.95:
            auto.record(decision, seconds(n, value, ideal) * chance.lognormvariate(0, 0.1), n=n)
