"""`autotune` on plain functions. Their times come from a clock that they advance themselves."""

import inspect
import math
import pickle
import signal
import threading

import pytest

import offline_trainer
from runtime_plugin import SeqtuneError, autotune

TILES = {"tile": [16, 32, 64]}
CALLS = 60  # enough to settle
NOW = [0.0]


def blur_of(clock, tunables=TILES, **options):
    """Fastest with the tile nearest to the square root of n."""

    @autotune(tunables, sizes=lambda a: {"n": len(a)}, timer=clock, **options)
    def blur(a, *, tile):
        """Blurs."""
        return clock.spend(len(a) / tile + tile, tile)

    return blur


def settle(function, *args, **kwargs):
    return [function(*args, **kwargs) for _ in range(CALLS)][-1]


@pytest.mark.filterwarnings("error")
def test_it_runs_once_a_call_and_settles_on_each_sizes_best(clock):
    blur = blur_of(clock)
    assert [settle(blur, range(n)) for n in (256, 4096, 1024)] == [16, 64, 32]
    assert len(clock.runs) == 3 * CALLS and clock.runs[0] == 16
    assert blur(a=range(4000)) == 64 and blur.best(range(4096)) == {"tile": 64}
    assert (blur.__name__, blur.__doc__) == ("blur", "Blurs.")
    assert {row["tile"] for row in blur.timings()} == {16, 32, 64}


def test_trials_bounds_the_configurations(clock):
    settle(blur_of(clock, trials=0), range(4096))
    assert set(clock.runs) == {16}
    settle(blur_of(clock, trials=2), range(4096))
    assert len(set(clock.runs)) == 2


def test_the_function_gets_the_very_values_that_were_listed(clock):
    first, second = (lambda: 1), (lambda: 2)
    values = [None, 0.5, 2.0, 2, "2", True, 1, (4, 8), "", "a\tb", first, second, 2**70]
    tuned = autotune({"how": values}, trials=20, timer=clock)(
        lambda how: clock.spend(1 if how is second else 2, how)
    )
    for _ in range(4):
        last = settle(tuned)
    assert last is second and set(map(id, clock.runs)) == set(map(id, values))


def test_a_list_allows_only_its_configurations_and_the_default_goes_first(clock):
    @autotune([{"x": 1, "y": 1}, {"y": 2, "x": 2}, {"x": 3, "y": 1}], timer=clock)
    def step(x=2, y=2):
        return clock.spend(y / x, (x, y))

    assert settle(step) == (3, 1)
    assert clock.runs[0] == (2, 2) and set(clock.runs) == {(1, 1), (2, 2), (3, 1)}


def test_a_kernel_files_constraints_hold(clock, tmp_path):
    head = 'name = "blur"\nsizes = ["n"]\ntunables = ["tile"]\nconstraints = ["n % tile == 0"]\n'
    (tmp_path / "blur.toml").write_text(head + "[values]\ntile = [16, 32, 64]\n")
    blur = blur_of(clock, tmp_path / "blur.toml")
    assert (settle(blur, range(4096)), settle(blur, range(4096 + 32))) == (64, 32)
    assert 64 not in clock.runs[CALLS:]


def test_a_store_resumes_trains_and_follows_the_code(clock, tmp_path):
    blur = blur_of(clock, store=tmp_path)
    for n in (256, 512, 1024, 4096, 8192):
        settle(blur, range(n))
    clock.runs.clear()
    settle(blur_of(clock, {"tile": [16, 32, 64]}, store=tmp_path), range(4096))
    assert set(clock.runs) == {64}

    model = offline_trainer.train(tmp_path)
    assert blur_of(clock, model=model, trials=0)(range(6000)) == 64
    assert blur_of(clock, {"tile": [16, 32]}, model=model, trials=0)(range(6000)) == 32
    assert blur_of(clock, None, model=model, trials=0)(range(300)) == 16

    @autotune(TILES, sizes=lambda a: {"n": len(a)}, timer=clock, store=tmp_path)
    def blur(a, *, tile):
        return clock.spend(tile, tile)

    assert settle(blur, range(4096)) == 16


@pytest.mark.filterwarnings("error")
def test_sizes_may_be_zero_or_fractions_and_labels_are_variants(clock):
    @autotune({"way": ["sparse", "dense"]}, sizes=["rows", "density", "exact"], timer=clock)
    def product(rows, density=0.5, exact=False, *, way):
        return clock.spend(0.1 if way == "dense" else 9 if exact else density + 1e-6, way)

    assert settle(product, 0) == "dense"
    assert [settle(product, 1, density) for density in (0.02, 0.5, 0, 1)] == ["sparse", "dense"] * 2
    assert settle(product, 1, 0.02, exact=True) == "dense"
    assert {row["density_ppm"] for row in product.timings()} == {1, 20_000, 500_000, 1_000_000}


def test_sizes_may_take_some_of_the_arguments_of_a_method(clock):
    class Filter:
        @autotune(TILES, sizes=lambda image: {"n": len(image)}, timer=clock)
        def blur(self, radius, image, tile=32):
            return clock.spend(len(image) / tile + tile, tile)

    assert settle(Filter().blur, 3, image=range(4096)) == 64


class Filter:
    def __init__(self, width):
        self.width = width

    @autotune(TILES, lambda self, rows: {"n": self.width * rows}, timer=lambda: NOW[0])
    def blur(self, rows, *, tile):
        NOW[0] += self.width * rows / tile + tile
        return tile

    @staticmethod
    @autotune(TILES, ["n"])
    def plain(n, tile):
        return n


def test_a_methods_best_and_settle_know_the_instance():
    narrow, wide = Filter(16), Filter(256)
    assert (narrow.blur.settle(16), wide.blur.settle(16)) == ({"tile": 16}, {"tile": 64})
    assert wide.blur.best(16) == Filter.blur.best(wide, 16) == {"tile": wide.blur(rows=16)}
    assert wide.blur == wide.blur != narrow.blur and wide.blur.__self__ is wide
    assert pickle.loads(pickle.dumps(wide.blur))(16) == 64 and wide.plain(5) == Filter.plain(5) == 5
    assert str(inspect.signature(wide.blur)) == "(rows, *, tile)"
    wide.blur.reset()
    assert not wide.blur.timings()


def test_a_deep_recursion_runs():
    @autotune(TILES, ["n"])
    def depth(n, *, tile):
        return n and depth(n - 1) + 1

    assert depth(400) == 400


def test_a_signal_handler_may_call_it(clock):
    blur, handled = blur_of(clock, store="s"), []

    def handler(*_):
        handled.append(blur(range(1 + len(handled) % 5)))
        signal.setitimer(signal.ITIMER_VIRTUAL, 1e-3)

    before = signal.signal(signal.SIGVTALRM, handler)
    try:
        handler()
        while len(handled) < 40:
            assert blur(range(1 + len(clock.runs) // 10)) in TILES["tile"]
    finally:
        signal.signal(signal.SIGVTALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert set(handled) <= set(TILES["tile"])


def test_variants_are_bounded(clock, tmp_path):
    tuned = autotune(TILES, ["shape"], store=tmp_path, timer=clock, constraints=["tile > 16"])(
        lambda shape, tile: clock.spend(1 / tile, tile)
    )
    with pytest.warns(RuntimeWarning, match="has 256 variants"):
        assert {tuned([1, at]) for at in range(300)} <= {32, 64}
    assert tuned.settle([1, 255]) == {"tile": 64} and tuned.settle([1, 256])["tile"] > 16
    assert {row["shape"] for row in tuned.timings()} == {"[1, 255]"}
    assert len(list(tmp_path.iterdir())) <= 256


def test_the_environment_gives_the_store_and_the_trials(clock, tmp_path, monkeypatch):
    monkeypatch.setenv("SEQTUNE_STORE", str(tmp_path))
    assert blur_of(clock).settle(range(4096)) == {"tile": 64}
    monkeypatch.setenv("SEQTUNE_TRIALS", "0")
    assert blur_of(clock)(range(4096)) == 64 and blur_of(clock, store=[])(range(4096)) == 16


def test_queued_work_is_waited_for_in_trials_only(clock):
    queue, waits = [], []

    def synchronize():
        waits.append(clock.spend(sum(queue), None))
        queue.clear()

    tuned = autotune(TILES, timer=clock, synchronize=synchronize)(
        lambda tile: queue.append(abs(tile - 30)) or tile
    )
    assert settle(tuned) == 32
    waits.clear()
    assert settle(tuned) == 32 and not waits


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sizes": lambda a: 1 / 0}, "ZeroDivisionError"),
        ({"sizes": lambda a: 5}, "sizes gave 5, not a dict"),
        ({"sizes": lambda a: {"n": math.nan}}, "size n is nan"),
        ({"sizes": lambda a: {"n m": 1}}, '"n m" must be'),
        ({"timer": lambda: None}, "is not timed"),
    ],
)
def test_if_tuning_goes_wrong_the_call_runs_after_one_warning(options, cause):
    tuned = autotune(TILES, **options)(lambda a, tile: tile)
    with pytest.warns(RuntimeWarning, match=cause) as caught:
        assert {tuned("a") for _ in range(5)} <= set(TILES["tile"])
    assert len(caught) == 1 and caught[0].filename == __file__


def test_mistakes_are_refused_when_it_decorates():
    def blur(a, tile):
        pass

    async def later(tile):
        pass

    for tunables, options, function, message in [
        ({"tiles": [1]}, {}, blur, 'no argument "tiles". Did you mean "tile"'),
        ({"tile": []}, {}, blur, "tile needs at least one value"),
        ({"tile": 16}, {}, blur, "must be a list, not 16"),
        ([{"tile": 1}, {"a": 1}], {}, blur, "configuration 1 is"),
        ([], {}, blur, "nothing to tune"),
        (blur, {}, blur, "needs a dict of values"),
        (TILES, {"sizes": ["b", "c"]}, blur, 'sizes names "b"'),
        (TILES, {"sizes": {"n": 5}}, blur, "sizes must be a function"),
        (TILES, {"trials": -1}, blur, "trials is -1"),
        (TILES, {"model": "matmul"}, blur, "the model of matmul sets"),
        (TILES, {"sizes": ["a"], "constraints": ["a % tiles"]}, blur, "tiles"),
        (TILES, {"constraints": [len]}, blur, "a constraint is <built-in"),
        (TILES, {"agree": True}, blur, "agree is True"),
        (TILES, {"recheck": 2}, blur, "recheck is 2"),
        (TILES, {"skip": [KeyError]}, blur, "skip is"),
        (TILES, {"store": 5}, blur, "store is 5"),
        (TILES, {}, lambda tile, /: 0, "positional-only"),
        (TILES, {}, later, "cannot be timed"),
    ]:
        with pytest.raises(SeqtuneError, match=message):
            autotune(tunables, **options)(function)


def test_threads_share_it():
    local, runs = threading.local(), []

    @autotune(TILES, sizes=["n"], timer=lambda: vars(local).get("now", 0))
    def step(n, tile):
        local.now = vars(local).get("now", 0) + abs(tile - 30)
        runs.append(n)

    def work():
        for n in (10, 100, 1000):
            settle(step, n)

    threads = [threading.Thread(target=work) for _ in range(8)]
    for act in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            act(thread)
    assert len(runs) == 8 * 3 * CALLS
    assert [step.best(n)["tile"] for n in (10, 100, 1000)] == [32] * 3
