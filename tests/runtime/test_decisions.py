import copy
import gc
import json
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from runtime_plugin import Decision, Model, SeqtuneError

SIZES = {"m": 2048, "n": 2048, "k": 512}


@pytest.fixture(scope="module")
def tuner():
    return Model.load("matmul").bind("gpu1")


def test_decisions_key_a_cache_by_their_values(tuner):
    first, second = tuner.top(2, **SIZES)
    cache = {first: "first", second: "second"}
    assert cache[tuner.decide(k=512, n=np.int32(2048), m=2048)] == "first"
    assert cache[Model.load("matmul").bind("gpu1").decide(**SIZES)] == "first"
    assert first != second
    assert first != "first"


@pytest.mark.parametrize("sort_keys", [False, True])
def test_json_and_pickle_give_the_decision_back(tuner, sort_keys):
    decision = tuner.decide(**SIZES)
    parsed = Decision.from_json(json.dumps(json.loads(decision.to_json()), sort_keys=sort_keys))
    for each in (parsed, pickle.loads(pickle.dumps(decision))):
        assert (each, hash(each), each.basis) == (decision, hash(decision), "learned")
        assert each.levels == decision.levels
        assert tuner.to_sequoia(each, **SIZES) == decision.to_sequoia()
    assert Decision.from_row(decision.to_row()) == decision


def test_tuners_and_levels_are_copied_and_pickled():
    tuner = Model.load("matmul").bind("gpu1", {"dtype": "float64"})
    decision = tuner.decide(**SIZES)
    for duplicate in (copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))):
        assert duplicate(tuner).decide(**SIZES).levels == decision.levels
        assert duplicate(decision.levels[1]) == decision.levels[1]
    assert copy.deepcopy(decision).to_sequoia() == decision.to_sequoia()


def test_flat_decisions_ignore_the_order_of_their_names():
    one, other = ({"tile": 8, "schedule": "static"}, {"schedule": "static", "tile": 8})
    assert len({Decision.from_row(one), Decision.from_row(other)}) == 1
    assert Decision.from_row(one) != Decision.from_row(one | {"schedule": "guided"})
    assert Decision.from_row(one).tunables == one


def test_reading_a_decision_cannot_change_it(tuner):
    decision = tuner.decide(**SIZES)
    decision.levels[0].tunables["mBlock"] = 0
    assert decision.levels[0].tunables["mBlock"] > 0
    with pytest.raises(AttributeError):
        decision.basis = "fallback"


def test_top_ends_however_many_are_asked_for(tuner):
    assert len(set(tuner.top(10**12, **SIZES))) == 4096


def test_check_says_whether_earlier_code_is_still_legal(tuner):
    decision = tuner.decide(**SIZES)
    assert tuner.check(decision, m=4096, n=4096, k=4096)
    assert not tuner.check(decision, m=2, n=2, k=2)
    assert not Model.load("matmul").bind("smp2").check(decision, **SIZES)
    assert not Model.load("sgemv").bind("gpu1").check(decision, m=2048, n=2048)
    assert not tuner.check(Decision.from_row({"mBlock": 1, "nBlock": 1, "pBlock": 1}), **SIZES)


@pytest.mark.parametrize(
    ("sizes", "status", "message"),
    [
        ({"m": 1, "n": 1}, "bad_size", "size k is missing"),
        (SIZES | {"k": 0}, "bad_size", "size k is 0"),
        (SIZES | {"n": -5}, "bad_size", "size n is -5"),
        (SIZES | {"m": 2**63}, "bad_size", "size m overflows"),
        (SIZES | {"m": 2**62}, "bad_size", "the sizes overflow"),
        (SIZES | {"m": 2.5}, "bad_size", "must be an integer"),
        (SIZES | {"m": True}, "bad_size", "must be an integer"),
        ({"m": 1, "n": 1, "K": 1}, "unknown_name", 'Did you mean "k"'),
        (SIZES | {"dtype": "float64"}, "unknown_name", "give it to bind"),
    ],
)
def test_bad_sizes(tuner, sizes, status, message):
    for call in (tuner.decide, tuner.search, lambda **given: tuner.top(2, **given)):
        with pytest.raises(SeqtuneError, match=message) as refusal:
            call(**sizes)
        assert refusal.value.status == status


@pytest.mark.parametrize(
    "text",
    ["", "[]", "{}", '{"tunables": {}}', '{"tunables": {"a": 1.5}}', '{"levels": [{"level": 1}]}'],
)
def test_bad_json(text):
    with pytest.raises(SeqtuneError, match="not a decision"):
        Decision.from_json(text)


def test_a_decision_outlives_its_makers():
    decision = Model.load("saxpy").bind("smp2").decide(n=12345)
    gc.collect()
    assert "elements = 12345;" in decision.to_sequoia()


def test_a_tuner_that_holds_its_own_answers_is_collected():
    tuner = Model.load("saxpy").bind("smp2")
    tuner.cache = [tuner.decide(n=8), tuner.decide(n=9).levels]
    watched = weakref.ref(tuner)
    del tuner
    gc.collect()
    assert watched() is None


def test_deciding_leaks_nothing(tuner):
    def work(count):
        for size in range(1000, 1000 + count):
            decision = tuner.decide(m=size, n=size, k=size)
            hash(decision), [(level.tunables, level.ways) for level in decision.levels]
        return sys.getallocatedblocks(), sys.getrefcount(tuner)

    (blocks, references), (later_blocks, later_references) = work(100), work(5000)
    assert later_blocks - blocks < 100
    assert later_references == references


def test_threads_share_a_tuner_on_either_engine(tuner):
    oracle = Model.load("matmul", engine="onnxruntime").bind("gpu1")
    sides = range(100, 4000, 13)
    expected = [tuner.decide(m=side, n=side, k=side) for side in sides]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda s: tuner.decide(m=s, n=s, k=s), sides)) == expected
        others = list(pool.map(lambda s: oracle.decide(m=s, n=s, k=s), sides))
    # The engines round differently, which now and then tips a block.
    assert np.mean([a == b for a, b in zip(expected, others, strict=True)]) > 0.95


def test_each_reading_of_the_tunables_is_the_callers_own_however_many_answers_there_are():
    kernel = {"name": "k", "sizes": ["n"], "tunables": ["at"], "values": {"at": [*range(1, 200)]}}
    tuner = Model.declare(kernel | {"constraints": ["at == n"]}).bind("smp2")
    for n in [*range(1, 200)] * 2:
        tuner.decide(n=n).tunables.clear()
        assert tuner.decide(n=n).tunables == {"at": n}
