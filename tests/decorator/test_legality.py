"""The function gets only listed, legal configurations, as the objects that were listed."""

import itertools
import random
import warnings
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import offline_trainer
from runtime_plugin import SeqtuneError, autotune, frozen

DIVIDES = 'name="c"\nsizes=["n"]\ntunables=["t"]\nconstraints=["n % t == 0"]\n'
CONSTRAINTS = {
    "n % a == 0": lambda n, a, b, way: n % a == 0,
    "a * b <= n": lambda n, a, b, way: a * b <= n,
    "a != b": lambda n, a, b, way: a != b,
    "way == 'x' or b > 1": lambda n, a, b, way: way == "x" or b > 1,
    "b < n - 3 or a == 1": lambda n, a, b, way: b < n - 3 or a == 1,
}


def nothing_fits(call, *args, **kwargs):
    with pytest.raises(SeqtuneError) as caught:
        call(*args, **kwargs)
    return caught.value.status == "nothing_fits"


@pytest.fixture(scope="module")
def model():
    rows = [
        {"n": n, "a": a, "b": b, "way": way, "seconds": n / a + a * b + (way == "x")}
        for n, a, b, way in itertools.product((4, 16, 64, 256), (1, 2, 4, 8), (1, 2), "xy")
    ]
    return offline_trainer.train(rows, key="n")


class Skipped(Exception):
    pass


def run_random_program(seed, clock, model):
    """Returns how many calls ran. The store is shared with programs that list other values."""
    pick = random.Random(seed)
    values = {
        "a": pick.sample([1, 2, 3, 4, 8], pick.randint(1, 4)),
        "b": pick.sample([1, 2, 5], pick.randint(1, 3)),
        "way": pick.sample(["x", "y", None, (1, 2)], pick.randint(1, 3)),
    }
    listed = [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]
    if pick.random() < 0.4:
        values = listed = pick.sample(listed, pick.randint(1, len(listed)))
    constraints = pick.sample(list(CONSTRAINTS), pick.randint(0, 3))
    failures = [pick.choice([None] * 5 + [Skipped, MemoryError, KeyError]) for _ in range(23)]
    illegal, ran = [], 0

    def legal(n, passed):
        return [
            each
            for each in listed
            if passed.items() <= each.items()
            and all(CONSTRAINTS[text](n, **each) for text in constraints)
        ]

    @autotune(
        values,
        lambda n, kind: {"n": n, "kind": kind} if kind else {"n": n},
        model if pick.random() < 0.3 else None,
        pick.choice([0, 1, 3, 8]),
        pick.choice([None, "store"]),
        constraints=constraints,
        agree=pick.choice([None, None, float]),
        version="1",
        timer=clock,
        skip=(Skipped, MemoryError),
    )
    def function(n, kind, a=4, *, b, way):
        if {"a": a, "b": b, "way": way} not in legal(n, {}):
            illegal.append((n, a, b, way))
        failure = failures[(n + 3 * a + 7 * b + len(str(way))) % len(failures)]
        if failure or pick.random() < 0.02:
            raise failure or KeyError
        return clock.spend(pick.uniform(1, 2) * (n + 9) / a, {"a": a, "b": b, "way": way})

    sizes = [pick.choice([-2, 0, 1, 6, 7, 16, 96, 97, 100]) for _ in range(4)]
    for _ in range(120):
        n, kind = pick.choice(sizes), pick.choice([None] * 5 + ["other"])
        options = {"a": pick.choice([1, 2, 7]), "b": pick.choice([1, 2]), "way": "x"}
        passed = {name: value for name, value in options.items() if pick.random() < 0.07}
        by_place = [passed["a"]] if "a" in passed and pick.random() < 0.5 else []
        by_name = {name: passed[name] for name in passed if not (by_place and name == "a")}
        call = pick.choices([function, function.best, function.settle], [30, 2, 1])[0]
        if pick.random() < 0.01:
            function.reset()
        try:
            with frozen() if pick.random() < 0.1 else nullcontext():
                assert call(n, kind, *by_place, **by_name) in legal(n, passed), seed
            ran += 1
        except SeqtuneError as error:
            assert error.status == "nothing_fits" and not legal(n, passed), (seed, error)
        except (Skipped, MemoryError, KeyError):
            pass
    assert not illegal, seed
    return ran


def test_random_programs_get_only_listed_legal_configurations(clock, model):
    with warnings.catch_warnings(action="ignore"):  # the model lacks the variant
        assert sum(run_random_program(seed, clock, model) for seed in range(80)) > 3000


def test_nothing_fits_is_raised_and_a_new_variant_keeps_the_constraints():
    Path("c.toml").write_text(DIVIDES + '[variants]\nkind=["list"]\n[values]\nt=[64,8]\n')
    tuned = autotune("c.toml", lambda a: {"n": len(a), "kind": type(a).__name__})(lambda a, t: t)
    assert tuned([0] * 72) == 8 and nothing_fits(tuned, [0] * 101)
    with pytest.warns(RuntimeWarning, match="tuple"):
        assert tuned((0,) * 72) == 8 and nothing_fits(tuned, (0,) * 101)


def test_a_files_constraints_hold_for_a_model_that_never_saw_them(model):
    head = 'name="c"\nsizes=["n"]\ntunables=["a","b","way"]\nconstraints=["a < 4"]\n'
    Path("c.toml").write_text(head + '[values]\na=[1,2,8]\nb=[1]\nway=["y"]\n')
    free, held = (autotune(each, ["n"], model, 0)(lambda n, **k: k) for each in (None, "c.toml"))
    assert (free(256)["a"], held(256)["a"]) == (8, 2)


def test_values_that_a_model_never_saw_are_tried(clock, model):
    def tuned(**values):
        return autotune(
            {"a": [1, 8], "b": [1], "way": ["x", "y"]} | values, ["n"], model, timer=clock
        )(lambda n, **given: clock.spend(2 - (None in given.values()), given))

    ways = tuned(way=["x", None, "y"])
    assert ways(256) == {"a": 8, "b": 1, "way": "y"} and ways.settle(256)["way"] is None
    with pytest.warns(RuntimeWarning, match='no "None" for b'):
        assert tuned(b=[1, None]).settle(256)["b"] is None


def test_a_constraint_never_reads_a_rounded_number():
    with pytest.raises(SeqtuneError, match="computes with integers, and tol may be 2"):
        autotune({"tol": [2.5, 0.5]}, constraints=["tol < 1"])
    assert autotune({"tol": [2.5, 0.5]}, constraints=["tol != '2.5'"])(lambda tol: tol)() == 0.5
    tuned = autotune({"t": [8, 1]}, ["n"], constraints=["n % t == 0"])(lambda n, t: t)
    assert (tuned.best(16.0), tuned.best(17.0)) == ({"t": 8}, {"t": 1})
    for n in 15.9, 2**70 + 1:
        with pytest.raises(SeqtuneError, match="needs a 64-bit integer"):
            tuned(n)


def test_with_no_sizes_it_runs_only_if_no_constraint_needs_them():
    def tuned(constraint):
        return autotune({"t": [4, 2]}, lambda: 1 / 0, constraints=[constraint])(lambda t: t)

    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
        assert tuned("t < 4")() == 2
    with pytest.raises(ZeroDivisionError):
        tuned("t < n")()


def test_a_passed_tunable_narrows_the_choice(clock):
    rows = [{"x": 32, "y": 1}, {"x": 2, "y": 32}, {"x": 1, "y": 32}]

    @autotune(rows, ["n"], timer=clock, store="s")
    def step(n, y=1, *, x):
        return clock.spend(y + x / 100, (x, y))

    assert step.settle(100) == rows[0] == step.settle(100, np.int64(1))
    assert step.settle(100, y=32) == rows[2] and step(100, 32) == (1, 32)
    assert nothing_fits(step, 100, y=32, x=32) and nothing_fits(step, 100, y=7)
    assert step(100) == (32, 1)


def test_values_keep_their_types_through_a_store_and_a_model(clock):
    values = {
        "limit": [4, None],
        "shape": [(2, 1), (1, 2)],
        "tol": [0.5, 1e-7],
        "text": ["None", "3.9"],
        "flag": [False, True],
    }
    best = {name: each[1] for name, each in values.items()}

    @autotune(values, ["n"], trials=32, store="s", timer=clock)
    def step(n, **given):
        clock.spend(1 + sum(given[name] != best[name] for name in best))

    assert [step.settle(n) for n in (10, 100, 1000)] == [best] * 3
    trained = autotune(model=offline_trainer.train("s"), sizes=["n"])(lambda n, **given: given)
    assert repr(trained(100)) == repr(best)


def test_values_keep_their_types_through_a_kernel_file():
    head = 'name="k"\ntunables=["v","tol","on","scale","digits"]\n[values]\n'
    Path("k.toml").write_text(head + 'v=["3.9"]\ntol=[1e-7]\non=[true]\nscale=[2.0]\ndigits=["8"]')
    assert repr(autotune("k.toml")(lambda **given: [*given.values()])()) == repr(
        ["3.9", 1e-7, True, 2.0, "8"]
    )


def test_objects_may_be_values_but_a_model_has_only_their_names(clock):
    kinds = {"index": [np.int32, np.int64, np.dtype("f4"), np.arange(3)]}

    def step(n, index):
        clock.spend(1 + (index is not np.int64))

    assert autotune(kinds, ["n"], store="s", timer=clock)(step).settle(5)["index"] is np.int64
    model = offline_trainer.train("s")
    assert autotune(kinds, ["n"], model)(step).best(5)["index"] is np.int64
    with pytest.raises(SeqtuneError, match="only the names of index's values"):
        autotune(model=model)
