"""A tiling that was only declared, or a trained one far from its training, answers by estimate."""

import itertools
import pickle
import tomllib
from copy import deepcopy

import numpy as np
import pytest
from flat.test_tilings import MATMUL, SHAPES, configurations, gpu, launches, simulated

from offline_trainer import train
from offline_trainer.engine.tiling_costs import tile_seconds
from offline_trainer.engine.tilings import Tiler
from offline_trainer.kernels import kernel_of, kernel_toml
from runtime_plugin import Autotuner, Machine, Model, SeqtuneError

KEYS = tomllib.loads(MATMUL)
LARGE = SHAPES[-1]


@pytest.fixture(scope="module")
def model():
    return Model.declare(KEYS)


def changed(**entries):
    return Model.declare(deepcopy(KEYS) | entries)


def test_the_answer_is_the_least_estimate(model):
    kernel, tuner = kernel_of(model), model.bind(gpu())
    legal = [each for each in configurations(kernel) if launches(**each)]
    picks = [tuner.decide(**sizes) for sizes in SHAPES]
    for sizes, pick in zip(SHAPES, picks, strict=True):
        assert simulated(kernel, sizes, [pick.tunables]) == simulated(kernel, sizes, legal).min()
    assert {(pick.basis, pick.tunables["order"]) for pick in picks} == {("estimated", "rows")}
    assert len(set(picks)) > 3


def test_top_gives_all_that_launch_once_each(model):
    tuner = model.bind(gpu())
    offered = tuner.top(10_000, **LARGE)
    legal = [each for each in configurations(kernel_of(model)) if launches(**each)]
    assert sorted(str(each.tunables) for each in offered) == sorted(map(str, legal))
    assert offered[0] == tuner.decide(**LARGE)
    seconds = simulated(kernel_of(model), LARGE, [each.tunables for each in offered])
    assert seconds[:8].max() < np.median(seconds)


def test_allowed_configurations_are_weighed_even_outside_the_values(model):
    plain = {"BK": 32, "warps": 4, "stages": 3, "order": "columns"}
    allow = [{"BM": side, "BN": side} | plain for side in (8, 96, 16, 4096)]
    ranked = model.bind(gpu(), allow=allow).top(9, **LARGE)
    assert (ranked[0].tunables, len(ranked)) == (allow[1], 3)


def test_a_tunable_outside_the_tiling_has_its_default_unless_a_constraint_objects():
    default = {"BM": 16, "BN": 16, "BK": 32, "warps": 2, "stages": 2, "order": "columns"}
    free = changed(default=default).bind(gpu()).decide(**LARGE).tunables
    assert free["order"] == "columns"
    assert free["BM"] > 16
    bound = changed(default=default, constraints=["BM == 16 or order == 'rows'"])
    assert bound.bind(gpu()).decide(**LARGE).tunables == free | {"order": "rows"}


def test_search_and_the_autotuner_start_from_the_estimates(model):
    tuner = model.bind(gpu())
    search, asked = tuner.search(**LARGE), []
    for _ in range(16):
        asked.append(search.ask())
        search.tell(asked[-1], 1 + 0.05 * len(asked))
    assert asked[0] == tuner.decide(**LARGE) == Autotuner(tuner).choose(**LARGE)
    assert "columns" in {each.tunables["order"] for each in asked}
    seconds = simulated(kernel_of(model), LARGE, [each.tunables for each in asked])
    assert seconds[:4].max() < 1.5 * seconds[0]


def test_a_large_space_is_searched_nearly_as_well_as_by_weighing_all():
    sides = list(range(16, 336, 16))
    values = {"BM": sides, "BN": sides, "BK": sides[:8], "warps": [1, 2, 4, 8, 16]}
    large = changed(values=values | {"stages": [1, 2, 3, 4], "order": ["rows"]})
    kernel, tuner = kernel_of(large), large.bind(gpu())
    tiler, rows = Tiler(kernel, gpu()), [*itertools.product(*values.values(), [1, 2, 3, 4], [0])]
    assert len(rows) > 60_000
    for sizes in SHAPES[4::4]:
        tiles, legal = tiler.tiles(list(sizes.values()), rows)
        least = tile_seconds(kernel.tiling.kernel, gpu(), tiles)[legal].min()
        assert simulated(kernel, sizes, [tuner.decide(**sizes).tunables]) < 1.02 * least


def test_the_one_legal_configuration_of_a_million_is_found():
    values = {"BM": list(range(1, 129)), "BN": list(range(1, 129)), "BK": list(range(1, 65))}
    one = changed(
        values=values | {"warps": [4], "stages": [2], "order": ["rows"]},
        constraints=["BM * 1000000 + BN * 1000 + BK == 77033021 + K - 1"],
    ).bind(gpu())
    assert list(one.decide(M=1, N=1, K=1).tunables.values())[:3] == [77, 33, 21]
    with pytest.raises(SeqtuneError, match="nothing fits"):
        one.decide(M=1, N=1, K=500)


def test_sizes_that_overflow_still_get_a_legal_answer(model):
    decision = model.bind(gpu()).decide(M=2**62, N=2**62, K=2**62)
    assert (decision.basis, launches(**decision.tunables)) == ("fallback", True)


def test_a_saved_one_answers_alike_and_damage_is_noticed(model, tmp_path):
    model.save(tmp_path / "saved")
    copies = [Model.load(tmp_path / "saved", engine) for engine in ("native", "onnxruntime")]
    for copy in (*copies, pickle.loads(pickle.dumps(model))):
        assert copy.bind(gpu()).top(3, **LARGE) == model.bind(gpu()).top(3, **LARGE)
    data = model.to_bytes()
    for damaged in (data[: data.rindex(b"tiling.key")], data.replace(b"256", b"512"), data[:20]):
        with pytest.raises(SeqtuneError, match="cut short or damaged"):
            Model.from_bytes(damaged)
    with pytest.raises(SeqtuneError, match="Upgrade seqtune"):
        Model.from_bytes(data.replace(b"declared\t1", b"declared\t2"))


def test_far_outside_its_training_a_model_falls_back_on_the_estimate():
    keys = deepcopy(KEYS)
    keys["tiling"]["threads"] = "32 * warps"
    declared = Model.declare(keys)
    trained = train(kernel_of(declared), effort=0.01)
    assert trained.bind(gpu()).decide(**LARGE).basis == "learned"
    assert trained.bind(gpu()).decide(M=2**24, N=64, K=64).basis == "extrapolated"
    far = {"M": 2**30, "N": 64, "K": 64}
    for machine, sizes in ((gpu(), far), (gpu(count=20_000), LARGE), ("cmp4", LARGE)):
        ranked = trained.bind(machine).top(4, **sizes)
        assert (ranked[0].basis, ranked) == ("estimated", declared.bind(machine).top(4, **sizes))


def test_map_takes_the_kernel_file(seqtune, model, tmp_path):
    (tmp_path / "mm.toml").write_text(MATMUL)
    (tmp_path / "card.toml").write_text(gpu().to_toml())
    sizes = [f"{name}={value}" for name, value in LARGE.items()]
    command = ["map", tmp_path / "mm.toml", *sizes, "--machine", tmp_path / "card.toml"]
    assert "basis: estimated" in seqtune(*command).out
    assert "work-groups on 84 multiprocessors" in seqtune(*command, "--explain").out
    model.save(tmp_path / "saved.onnx")
    assert "BM, BN, BK" in seqtune("inspect", tmp_path / "saved.onnx").out


def test_explain_gives_the_shared_memory_of_that_architecture(seqtune, tmp_path):
    one = {"BM": [128], "BN": [128], "BK": [64], "warps": [4], "stages": [3], "order": ["rows"]}
    (tmp_path / "mm.toml").write_text(kernel_toml(kernel_of(changed(values=one))))
    for architecture, stages in (("sm_80", 2), ("sm_90", 3)):
        (tmp_path / "card.toml").write_text(Machine(gpu().levels, "card", architecture).to_toml())
        sizes = "M=4k", "N=4k", "K=4k", "--machine", tmp_path / "card.toml"
        said = seqtune("map", tmp_path / "mm.toml", *sizes, "--explain").out
        assert f"{stages * 256 * 64 * 2:,} bytes of shared memory" in said
