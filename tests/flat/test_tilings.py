"""Flat kernels with a [tiling]: what they may say, what is legal, and what they learn."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from offline_trainer import evaluate, train
from offline_trainer.engine.tiling_costs import tile_seconds
from offline_trainer.engine.tilings import Tiler
from offline_trainer.kernels import kernel_of, kernel_toml, load_kernel
from runtime_plugin import Machine, Model, SeqtuneError

MATMUL = """
name = "mm"
sizes = ["M", "N", "K"]
tunables = ["BM", "BN", "BK", "warps", "stages", "order"]
element_bytes = 2

[values]
BM = [16, 32, 64, 128, 256]
BN = [16, 32, 64, 128, 256]
BK = [32, 64, 128]
warps = [2, 4, 8, 64]
stages = [2, 4]
order = ["rows", "columns"]

[tiling]
kernel = "matmul"
sizes = { m = "M", n = "N", k = "K" }
blocks = [{ m = "BM", n = "BN", k = "BK" }]
threads = "multiprocessor.lanes * warps"
buffers = "stages"
matrix_units = "1"
"""
SHAPES = [dict(zip("MNK", each, strict=True)) for each in
          itertools.product([16, 200, 4096], [64, 1024, 8192], [128, 4096])]  # fmt: skip
EFFORT = 0.1


def gpu(shared=101376, count=84):
    device = {"kind": "device", "children": count, "flops": count * 4.6e11, "bandwidth": 7.7e11}
    unit = {"kind": "multiprocessor", "bytes": shared, "children": 1024, "lanes": 32}
    return Machine([{"kind": "memory", "children": 1}, device, unit, {"kind": "thread"}], "card")


def launches(BM, BN, BK, warps, stages, shared=101376, **_):
    compiles = 510 * 32 * warps >= BM * BN
    return compiles and 32 * warps <= 1024 and (stages - 1) * (BM + BN) * BK * 2 <= shared


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    def written(text, name="kernel.toml", folder=tmp_path_factory.mktemp("tilings")):  # noqa: B008
        (folder / name).write_text(text)
        return folder / name

    return written


@pytest.fixture(scope="module")
def kernel(write):
    return load_kernel(write(MATMUL))


@pytest.fixture(scope="module")
def model(kernel):
    return train(kernel, effort=EFFORT)


def configurations(kernel):
    rows = itertools.product(*kernel.values.values())
    return [dict(zip(kernel.values, row, strict=True)) for row in rows]


def simulated(kernel, sizes, rows):
    numbers = [[kernel.labels.get(value, value) for value in row.values()] for row in rows]
    tiles = Tiler(kernel, gpu()).tiles(list(sizes.values()), numbers)[0]
    return tile_seconds(kernel.tiling.kernel, gpu(), tiles)


def test_with_no_timings_it_learns_the_cost_model(kernel, model):
    legal, tuner = [each for each in configurations(kernel) if launches(**each)], model.bind(gpu())
    picks = [tuner.decide(**sizes) for sizes in SHAPES]
    shares = [
        simulated(kernel, sizes, legal).min() / simulated(kernel, sizes, [pick.tunables])[0]
        for sizes, pick in zip(SHAPES, picks, strict=True)
    ]
    assert np.exp(np.log(shares).mean()) > 0.92
    assert {(pick.basis, pick.tunables["order"]) for pick in picks} == {("learned", "rows")}
    assert len(model.to_bytes()) < 300_000


@pytest.mark.parametrize("shared", [16384, 101376])
def test_just_what_launches_is_offered(kernel, model, shared):
    tuner = model.bind(gpu(shared))
    offered = [each.tunables for each in tuner.top(10_000, **SHAPES[-1])]
    legal = [each for each in configurations(kernel) if launches(**each, shared=shared)]
    assert sorted(map(str, offered)) == sorted(map(str, legal))


def test_from_hopper_on_a_large_tile_holds_every_stage():
    tile = {"BLOCK_M": 128, "BLOCK_N": 256, "BLOCK_K": 64, "num_warps": 8, "num_stages": 5}
    tuner = Model.load("triton_matmul").bind(gpu(232448), allow=[tile])
    with pytest.raises(SeqtuneError, match=r"needs 245760 bytes of shared memory.* 232448"):
        tuner.decide(m=4096, n=4096, k=4096)


def test_allowed_configurations_are_ranked_on_their_merits(model):
    """None is a good one, and the first is not even among the values."""
    plain = {"BK": 32, "warps": 2, "stages": 2, "order": "columns"}
    allow = [{"BM": side, "BN": side} | plain for side in (8, 16, 64)]
    tuner = model.bind(gpu(), allow=allow)
    assert tuner.decide(M=4096, N=4096, K=4096).tunables == allow[2]
    assert len(tuner.top(9, M=4096, N=4096, K=4096)) == 3


def test_search_tries_what_the_tiling_does_not_mention(model):
    search, orders = model.bind(gpu()).search(**SHAPES[-1]), []
    for _ in range(16):
        trial = search.ask()
        search.tell(trial, 1 + 0.05 * len(orders))
        orders.append(trial.tunables["order"])
    assert (orders[0], "columns" in orders) == ("rows", True)


def test_the_model_keeps_its_tiling_and_runs_on_either_engine(kernel, model, write):
    assert load_kernel(write(kernel_toml(kernel_of(model)), "again.toml")) == kernel
    other = Model.from_bytes(model.to_bytes(), "onnxruntime").bind(gpu())
    own = pickle.loads(pickle.dumps(model.bind(gpu())))
    same = [own.decide(**sizes) == other.decide(**sizes) for sizes in SHAPES]
    assert sum(same) >= len(SHAPES) - 1  # they round differently


def real_timings(kernel, shapes):
    """A GPU on which columns are faster, and four stages slower, than the cost model knows."""
    wanted = {"BK": [32], "warps": [4], "BM": [32, 64, 128], "BN": [32, 64, 128]}
    rows = [each for each in configurations(kernel) if all(each[k] in wanted[k] for k in wanted)]
    table = pd.concat(
        pd.DataFrame(rows).assign(**sizes, machine="card", seconds=simulated(kernel, sizes, rows))
        for sizes in shapes
    )
    table["seconds"] *= np.where(table.order == "rows", 1.3, 1) * np.where(table.stages > 2, 3, 1)
    return table


def test_timings_correct_the_cost_model(kernel, model):
    table = real_timings(kernel, SHAPES[::2])
    corrected = train(kernel, [table], gpu(), effort=EFFORT)
    timed = table[list(kernel.tunables)].to_dict("records")

    def picks(source, name, allow):
        return {
            source.bind(gpu(), None, allow).decide(**each).tunables[name] for each in SHAPES[1::2]
        }

    assert 4 in picks(model, "stages", timed)
    assert picks(corrected, "stages", timed) == {2}
    assert picks(corrected, "order", None) == {"columns"}


def test_winners_alone_correct_it_too(kernel):
    table = real_timings(kernel, SHAPES)
    winners = table.sort_values("seconds").groupby(list("MNK")).head(1).drop(columns="seconds")
    others = table[table.order == "rows"].tail(1).assign(K=1).drop(columns="seconds")
    rows = pd.concat([winners, others]).assign(status="winner")
    tuner = train(kernel, [rows], gpu(), effort=EFFORT).bind(gpu())
    assert sum(tuner.decide(**sizes).tunables["order"] == "columns" for sizes in SHAPES) > 12


def test_evaluate_also_scores_the_model_with_no_timings(kernel):
    table = real_timings(kernel, SHAPES[-1:])
    with pytest.warns(UserWarning, match="nothing to hold out"):
        alone = evaluate(kernel, [table], gpu(), effort=0.02)
    assert alone.overall.baselines["no_timings"] == alone.overall.top_1 < 1 / 1.29
    twin = {"card": gpu(), "twin": gpu(count=80)}
    both = evaluate(kernel, [table, table.assign(machine="twin")], twin, effort=0.03)
    assert both.overall.top_1 > 1.2 * both.overall.baselines["no_timings"]


def test_a_million_configurations_of_a_users_own_tree_kernel(write):
    write(
        'name = "transpose"\nsizes = ["m", "n"]\nflops = "m * n"\n'
        'loops = [{name = "i", size = "m", tunable = "a"},\n'
        '         {name = "j", size = "n", tunable = "b"}]\n'
        'arrays = [{name = "x", shape = ["m", "n"], access = "in"},\n'
        '          {name = "y", shape = ["n", "m"], access = "out"}]\n',
        "transpose.toml",
    )
    sides = list(range(4, 1028, 4))
    path = write(
        'name = "flip"\nsizes = ["m", "n"]\ntunables = ["rows", "columns", "threads"]\n'
        'constraints = ["threads <= machine.leaves"]\n'
        f"[values]\nrows = {sides}\ncolumns = {sides}\nthreads = {list(range(1, 17))}\n"
        '[tiling]\nkernel = "transpose.toml"\nthreads = "threads"\n'
        'blocks = [{m = "rows", n = "columns"}]\n',
        "flip.toml",
    )
    model = train(path, effort=EFFORT)
    assert json.loads(model.metadata["seqtune.provenance"])["candidates"] > 10**6
    tuner = model.bind("cmp4")
    assert tuner.decide(m=8192, n=8192).tunables["threads"] > 1
    assert tuner.decide(m=16, n=16).tunables["threads"] == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"matmul"', '"matmull"', r'tiling.kernel: "matmull" is neither.*"matmul"'),
        ('m = "M", ', "", "tiling.sizes needs m, a size of matmul"),
        ('m = "M"', 'q = "M"', 'tiling.sizes: matmul has no size "q"; it has m, n, k'),
        ('m = "M"', 'm = "MM"', r'tiling.sizes.m = "MM": "MM" is not one of the names'),
        ('m = "BM"', 'i = "BM"', 'tile 1 of tiling.blocks: matmul has no size "i"'),
        ('m = "BM"', 'm = "BQ"', r'tile 1 of tiling.blocks: m = "BQ": "BQ" is not one of'),
        ('m = "BM"', 'm = "BM - 16"', r'm = "BM - 16" is 0, which is not positive, at .*BM=16'),
        ("* warps", "* waps", r'tiling.threads = .*"waps" is not one of the names'),
        ("* warps", "* warps * 64", r"no configuration of mm .*tiling.threads is 4096.*have \d+"),
        ('k = "BK"', 'k = "BK * 4096"', r"no configuration .*tiling.blocks needs \d+ bytes"),
        ('buffers = "stages"', 'bufers = "stages"', r'\[tiling\].*"bufers".*"buffers"'),
        ("BK = [32, 64, 128]", "", r"needs \[values\] for BK"),
    ],
)
def test_a_bad_tiling_names_the_key_and_the_cause(write, old, new, message):
    with pytest.raises(SeqtuneError, match=message):
        train(write(MATMUL.replace(old, new), "bad.toml"), effort=0.01)


@pytest.mark.parametrize(("value", "power"), [(-3, 1), (1, 1), (2, 2), (100, 128), (128, 128)])
def test_next_power_of_two(value, power):
    rule = {"constraints": [f"x == next_power_of_two({value})"], "values": {"x": range(200)}}
    tuner = Model.declare({"name": "round", "tunables": ["x"], **rule}).bind("smp2")
    assert tuner.decide().tunables == {"x": power}


def test_triton_matmul_has_few_answers_and_they_launch():
    tuner = Model.load("triton_matmul").bind(gpu(), {"dtype": "bfloat16"})
    shapes = (2 ** np.random.default_rng(0).uniform(0, 17, (1000, 3))).astype(int).tolist()
    answers = {tuple(tuner.decide(m=m, n=n, k=k).tunables.values()) for m, n, k in shapes}
    assert 8 < len(answers) <= 40
    assert all(launches(*each) for each in answers)


@pytest.mark.parametrize(
    ("sizes", "limit"), [("m=8k n=8k k=8k", "arithmetic"), ("m=16 n=16k k=16k", "memory")]
)
def test_explain_says_what_limits_the_pick(seqtune, write, sizes, limit):
    machine = write(gpu().to_toml(), "card.toml")
    result = seqtune("map", "triton_matmul", *sizes.split(), "--machine", machine, "--explain")
    assert f"limited by {limit}" in result.out
    assert "work-groups on 84 multiprocessors" in result.out
