"""Configurations that were never timed, and models with no training."""

import itertools
import pickle

import pytest

from offline_trainer import train
from offline_trainer.kernels import kernel_of, load_kernel
from runtime_plugin import Machine, Model, SeqtuneError

BLUR = {
    "name": "blur",
    "sizes": ["n"],
    "tunables": ["tile", "threads", "schedule"],
    "constraints": ["threads <= machine.leaves", "tile <= max(n, 8)"],
    "values": {"tile": [16, 8, 32, 64], "threads": [1, 2, 4, 8], "schedule": ["static", "guided"]},
}


def rows(decisions):
    return [tuple(each.tunables.values()) for each in decisions]


def searched(tuner, seconds, **sizes):
    search, asked = tuner.search(**sizes), []
    while (decision := search.ask()) is not None:
        search.tell(decision, seconds(**decision.tunables))
        asked.append(decision)
    return rows(asked)


def test_a_declared_model_starts_with_the_first_values_or_the_default():
    decision = Model.declare(BLUR).bind("cmp4").decide(n=100)
    assert (rows([decision]), decision.basis) == ([(16, 1, "static")], "fallback")
    default = {"tile": 24, "threads": 4, "schedule": "guided"}
    tuner = Model.declare(BLUR | {"default": default}).bind("cmp4")
    assert tuner.decide(n=100).tunables == default
    assert tuner.decide(n=10).tunables["tile"] == 8


def test_top_and_search_reach_every_legal_configuration_once():
    tuner = Model.declare(BLUR).bind("cmp4")
    legal = sorted(itertools.product([8, 16, 32], [1, 2, 4], ["guided", "static"]))
    assert sorted(rows(tuner.top(100, n=40))) == legal
    assert sorted(searched(tuner, lambda tile, **_: tile, n=40)) == legal


def test_a_search_with_no_training_follows_the_timings():
    values = {name: list(range(1, 8)) for name in "abc"}
    tuner = Model.declare({"name": "bowl", "tunables": list(values), "values": values}).bind("smp2")
    order = searched(tuner, lambda a, b, c: 10 + (a - 5) ** 2 + (b - 2) ** 2 + (c - 6) ** 2)
    assert order.index((5, 2, 6)) < 30  # of 343


@pytest.mark.parametrize("tunables", [6, 30])
def test_a_huge_space_is_sampled(tunables):
    values = {f"t{at}": list(range(10)) for at in range(tunables)}
    kernel = {"name": "huge", "tunables": list(values), "values": values}
    tuner = Model.declare(kernel | {"constraints": ["t0 + t5 == 17"]}).bind("smp2")
    found = rows(tuner.top(200))
    assert len(set(found)) == 200
    assert all(row[0] + row[5] == 17 for row in found)
    assert len({row[2] for row in found}) == 10


def test_a_declared_model_is_an_ordinary_file(tmp_path):
    model = Model.declare(BLUR)
    model.save(tmp_path / "blur.onnx")
    for loaded in (
        Model.load(tmp_path / "blur.onnx", "onnxruntime"),
        pickle.loads(pickle.dumps(model)),
    ):
        assert rows(loaded.bind("cmp4").top(3, n=99)) == rows(model.bind("cmp4").top(3, n=99))
    assert kernel_of(model).values["schedule"] == ("static", "guided")


def test_a_declared_model_keeps_to_its_values_unless_allowed_others():
    model, odd = Model.declare(BLUR), {"tile": 12, "threads": 1, "schedule": "guided"}
    allowed = model.bind("cmp4", allow=[odd, odd, odd | {"tile": 16}])
    assert rows(allowed.top(9, n=99)) == [(12, 1, "guided"), (16, 1, "guided")]
    assert not model.bind("cmp4").check(allowed.decide(n=99), n=99)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (BLUR | {"values": {"tile": [8]}}, "threads has no values"),
        (BLUR | {"constraints": ["tiles < 4"]}, '"tiles" is not one of the names'),
        (7, "neither a kernel file nor a dict"),
    ],
)
def test_a_bad_declaration_names_its_cause(kernel, message):
    with pytest.raises(SeqtuneError, match=message):
        Model.declare(kernel)


@pytest.fixture(scope="module")
def timed_on_two_cores(tmp_path_factory):
    path = tmp_path_factory.mktemp("threads") / "scale.toml"
    path.write_text(
        'name = "scale"\nsizes = ["n"]\ntunables = ["threads"]\n'
        f'constraints = ["threads <= machine.leaves"]\n[values]\nthreads = {list(range(1, 17))}\n'
    )
    timings = [
        {"n": 2**power, "threads": threads, "seconds": 2**power / threads + 3000 * threads}
        for power in range(8, 21)
        for threads in (1, 2)
    ]
    return train(load_kernel(path), [timings], Machine.load("smp2"))


def test_search_and_allow_reach_values_that_were_never_timed(timed_on_two_cores):
    tuner = timed_on_two_cores.bind("smp32")
    order = searched(tuner, lambda threads: 1 / threads, n=2**20)
    assert order[0] == (2,)
    assert sorted(order) == [(threads,) for threads in range(1, 17)]
    only = timed_on_two_cores.bind("smp32", allow=[{"threads": 12}])
    assert only.decide(n=1000).tunables == {"threads": 12}
    beside = timed_on_two_cores.bind("smp32", allow=[{"threads": 24}, {"threads": 1}])
    first, second = beside.top(5, n=1000)
    assert rows([first, second]) == [(1,), (24,)]
    assert beside.check(second, n=1000)
    beside.search(n=1000).tell(second, 0.1)


def test_far_sizes_keep_the_answer_at_the_edge(timed_on_two_cores):
    tuner = timed_on_two_cores.bind("smp2")
    for edge, far in ((2**20, 2**24 + 1), (2**8, 3)):
        assert tuner.decide(n=far).tunables == tuner.decide(n=edge).tunables
        assert tuner.decide(n=far).basis == "fallback"
    assert tuner.decide(n=3).tunables != tuner.decide(n=2**30).tunables
