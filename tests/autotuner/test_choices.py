import itertools
import logging
import math
import os
import pickle
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from blur_program import TILES, best_tile, blur_tuner, run, seconds

from runtime_plugin import Autotuner, Decision, Model, SeqtuneError


def tile(value):
    return Decision.from_row({"tile": value})


def test_it_starts_from_the_models_answer_and_settles_on_the_fastest():
    auto = blur_tuner(default={"tile": 16})
    assert auto.choose(n=5000).trial and not auto.best(n=5000).trial
    tiles = run(auto, 5000)
    assert tiles[0] == 16 and set(tiles) == set(TILES) and set(tiles[-30:]) == {64}
    assert not auto.choose(n=5000).trial and best_tile(auto, 5000) == 64


@pytest.mark.parametrize("trials", [0, 1, 3])
def test_trials_is_the_most_that_a_case_tries(trials):
    auto = blur_tuner(trials)
    assert len(set(run(auto, 5000))) == max(trials, 1) == len(auto.timings())


def test_a_first_run_is_a_warm_up():
    compiled = set()

    def with_compiling(n, tile):
        extra = 0 if tile in compiled else 10.0 * (tile == 64)
        compiled.add(tile)
        return seconds(n, tile) + extra

    auto = blur_tuner()
    run(auto, 5000, time=with_compiling)
    kinds = [line.split()[1] for line in auto.to_bytes().splitlines() if b" 5000 64 " in line]
    assert kinds[:3] == [b"warm-up", b"timed", b"timed"]
    assert {row["tile"]: row["seconds"] for row in auto.timings()} == {
        each: seconds(5000, each) for each in TILES
    }


@pytest.mark.parametrize(("odd_tile", "factor"), [(32, 0.01), (128, 0.7), (4, 0.01), (64, 10)])
@pytest.mark.parametrize("odd_run", [1, 2, 3, 4])
def test_one_lucky_or_slow_timing_decides_nothing(odd_tile, factor, odd_run):
    runs, auto = Counter(), blur_tuner()

    def once_odd(n, tile):
        runs[tile] += 1
        return seconds(n, tile) * (factor if (tile, runs[tile]) == (odd_tile, odd_run) else 1)

    assert set(run(auto, 5000, 80, once_odd)[-10:]) == {64}


def test_best_needs_repeats_of_what_the_program_records_by_itself():
    small = blur_tuner(trials=2)
    settled = run(small, 5000)[-1]
    for count in range(4):  # a warm-up, and three repeats
        assert small.choose(n=5000).tunables == {"tile": settled}, count
        small.record(tile(64), seconds(5000, 64), n=5000)
    assert settled != 64 and small.choose(n=5000).tunables == {"tile": 64}


@pytest.mark.parametrize("trials", [0, 2, 8])
def test_what_failed_is_never_best_and_the_rest_are_tried_past_the_budget(trials):
    auto, failed = blur_tuner(trials), []
    run(auto, 5000)
    for _ in TILES:
        decision = auto.choose(n=5000)
        failed.append(decision.tunables["tile"])
        auto.record(decision, None, n=5000)
        auto.record(decision, 1e-9, n=5000)
        assert len(failed) == len(TILES) or best_tile(auto, 5000) not in failed
    assert sorted(failed) == TILES
    with pytest.raises(SeqtuneError, match="every legal configuration of blur has failed") as error:
        auto.choose(n=5000)
    assert error.value.status == "nothing_fits"
    assert {row["status"] for row in auto.timings()} == {"failed"}


@pytest.mark.parametrize("exponent", [0, 1, 3])
def test_close_sizes_share_a_case_and_their_times_are_made_comparable(exponent):
    auto, sizes, trials = blur_tuner(), random.Random(1), 0
    for n in [5001, *(sizes.randrange(4601, 5400, 2) for _ in range(300))]:
        decision = auto.choose(n=n)
        trials += decision.trial
        slowdown = 1 + 0.08 * abs(math.log2(decision.tunables["tile"] / 64))
        auto.record(decision, slowdown * (n / 5000) ** exponent, n=n)
    assert trials <= 64 and best_tile(auto, 4711) == 64
    assert auto.choose(n=10000).trial


def test_sizes_with_other_legal_configurations_do_not_share_a_case():
    for order in ((1000, 1024), (1024, 1000)):
        auto = blur_tuner(constraints=["n % tile == 0"])
        assert [set(run(auto, n)[-5:]) for n in order] == [{8 if n == 1000 else 64} for n in order]


def test_what_cases_learned_orders_the_next_ones_trials():
    def ideal(n):
        return 16 if n < 10**4 else 256

    auto = blur_tuner()
    for n in (100, 300, 1000, 10**5, 10**6, 10**7):
        run(auto, n, time=lambda n, tile: seconds(n, tile, ideal(n)))
    for n in (500, 3 * 10**6):
        assert best_tile(auto, n) == auto.choose(n=n).tunables["tile"] == ideal(n)


def test_a_large_space_with_labels_is_searched_and_not_sampled():
    values = {name: [2**power for power in range(8)] for name in "abc"}
    kernel = {"name": "big", "sizes": [], "tunables": [*values, "mode"]}
    model = Model.declare(kernel | {"values": values | {"mode": ["static", "dynamic", "guided"]}})
    auto = Autotuner(model.bind("smp2"), trials=60)
    while (decision := auto.choose()).trial:
        *numbers, mode = decision.tunables.values()
        gaps = [math.log2(value / ideal) for value, ideal in zip(numbers, (4, 64, 16), strict=True)]
        auto.record(decision, 1 + 0.05 * sum(gap**2 for gap in gaps) + 0.2 * (mode != "dynamic"))
    assert auto.best().tunables == {"a": 4, "b": 64, "c": 16, "mode": "dynamic"}


def test_a_long_list_is_searched_all_over_and_not_from_its_start():
    values = {name: [2**power for power in range(12)] for name in "abc"}
    listed = [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]
    model = Model.declare({"name": "long", "sizes": [], "tunables": [*values], "values": values})
    tuner = model.bind("smp2", allow=listed)

    def time(decision):
        return 1 + 0.05 * sum(math.log2(value / 256) ** 2 for value in decision.tunables.values())

    auto, search = Autotuner(tuner, trials=30), tuner.search()
    while (decision := auto.choose()).trial:
        auto.record(decision, time(decision))
    for _ in range(30):
        search.tell(asked := search.ask(), time(asked))
    assert max(time(decision), time(search.best)) <= 1.1  # 1 in 90 is


def test_a_tree_kernel_improves_and_lends_its_winner_to_other_sizes():
    tuner = Model.load("matmul").bind("smp2")
    auto, sizes, tried = Autotuner(tuner, trials=12), {"m": 1000, "n": 1000, "k": 1000}, {}
    while (decision := auto.choose(**sizes)).trial:
        assert tuner.check(decision, **sizes)
        tried[decision] = 1.0 + 0.01 * sum(decision.levels[-1].tunables.values())
        auto.record(decision, tried[decision], **sizes)
    assert len(tried) == 12 and next(iter(tried)) == tuner.decide(**sizes) != decision
    assert tried[decision] == min(tried.values())
    again = Autotuner(tuner, trials=12)
    again.merge(auto.to_bytes())
    assert again.choose(**sizes).levels == decision.levels and not again.choose(**sizes).trial
    assert [row["seconds"] for row in again.timings()] == list(tried.values())
    other = {"m": 1200, "n": 900, "k": 1100}
    assert tuner.check(auto.best(**other), **other) and auto.best(**other) != tuner.decide(**other)


def test_what_is_kept_stops_growing():
    auto = blur_tuner()
    run(auto, 5000, 100)
    kept = auto.to_bytes()
    run(auto, 5000, 2000, lambda n, tile: seconds(n, tile) * random.uniform(1, 2))
    assert auto.to_bytes().count(b"\n") == kept.count(b"\n") <= 2 + 8 * 8


def test_past_the_last_case_sizes_get_the_nearest_answer_and_failures_still_count():
    auto = blur_tuner(trials=2, sizes=["n", "m"])
    while (decision := auto.choose(n=1, m=1)).trial:
        auto.record(decision, 1 / decision.tunables["tile"], n=1, m=1)
    steps = [round(10 * 1.25**power) for power in range(65)]
    trials = sum(auto.choose(n=n, m=m).trial for n in steps for m in steps)
    assert trials == 4095
    last = {"n": steps[-1], "m": steps[-1]}
    assert auto.choose(**last) == decision
    auto.record(decision, None, **last)
    assert auto.choose(**last) != decision


def test_threads_share_one_budget():
    auto = blur_tuner(trials=5)
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda _: run(auto, 5000, 200), range(8)))
    tried = {tile for tiles in runs for tile in tiles}
    assert len(tried) == 5 and best_tile(auto, 5000) == min(tried, key=lambda t: seconds(1, t))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_while_other_threads_tune_can_tune():
    auto = blur_tuner()
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(lambda: [run(auto, 2**power, 30) for power in range(14, 62)])
        for _ in range(5):
            if not (child := os.fork()):
                os._exit(run(auto, 5000)[-1] != 64)
            assert os.waitpid(child, 0)[1] == 0
        busy.result()


def test_it_is_pickled_with_what_it_learned():
    auto = blur_tuner(version=3)
    run(auto, 5000)
    copy = pickle.loads(pickle.dumps(auto))
    assert copy.timings() == auto.timings() and not copy.choose(n=5000).trial


def test_choices_are_logged(caplog):
    auto = blur_tuner()
    with caplog.at_level(logging.DEBUG, "seqtune"):
        run(auto, 5000, time=lambda n, tile: None if tile == 512 else seconds(n, tile))
    assert caplog.messages[0] == "blur(n=5000): trying tile=4"
    assert [each.getMessage() for each in caplog.records if each.levelno == logging.INFO] == [
        "blur(n=5000): tile=512 failed",
        "blur(n=5000): settled on tile=64 at 0.005 s, 5.80 times as fast as the first choice",
    ]


@pytest.mark.parametrize("is_settled", [False, True])
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda auto: auto.choose(m=5000), 'no size "m"'),
        (lambda auto: auto.reset(m=5000), 'no size "m"'),
        (lambda auto: auto.best(n=5000.0), "must be an integer"),
        (lambda auto: auto.record(tile(64), 0.1), "size n is missing"),
        (lambda auto: auto.record(auto.choose(n=5000), 0.0, n=5000), "time is zero"),
        (lambda auto: auto.record(auto.choose(n=5000), math.nan, n=5000), "not a number"),
        (lambda auto: auto.record(auto.choose(n=5000), "1", n=5000), "number of seconds"),
        (lambda auto: auto.record(tile(5), 0.1, n=5000), "illegal"),
        (lambda auto: auto.record({"tile": 64}, 0.1, n=5000), "expected a Decision"),
        (lambda auto: auto.merge("text"), "takes the bytes"),
        (lambda auto: Autotuner(auto.tuner.model), "Model.bind"),
        (lambda auto: Autotuner(auto.tuner, trials=-1), "trials is -1"),
        (lambda auto: Autotuner(auto.tuner, store=""), "folder's path"),
    ],
)
def test_mistakes_are_named(mistake, message, is_settled):
    auto = blur_tuner()
    run(auto, 5000, 60 * is_settled)
    with pytest.raises(SeqtuneError, match=message):
        mistake(auto)
