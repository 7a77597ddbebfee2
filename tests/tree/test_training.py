from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from offline_trainer import evaluate, train
from offline_trainer.engine.tree_space import CONSTANTS, MappingSpace
from offline_trainer.evaluation.simulated import decided
from offline_trainer.feedback import SeqtuneWarning
from offline_trainer.kernels import load_kernel
from offline_trainer.learn.learners import LEARNERS
from offline_trainer.learn.tree.evidence import Evidence
from offline_trainer.learn.tree.random_cases import random_cases, unseen_cases
from offline_trainer.learn.tree.tree_trainer import train_tree
from runtime_plugin import Decision, Machine, Model, SeqtuneError

STENCIL = Path(__file__).parents[2] / "examples" / "stencil3d.toml"
SGEMV = load_kernel("sgemv")


def speed_up(cases, model, baseline):
    return np.exp(np.log(cases.cost(baseline) / cases.cost(decided(model, cases))).mean())


def test_a_kernel_given_only_as_a_file_beats_the_hand_rule():
    model = train(STENCIL, effort=0.05)
    for depth in (2, 4, 6):
        cases = unseen_cases(load_kernel(STENCIL), depth, 60)
        assert speed_up(cases, model, cases.hand_rule()) > 1.1


def test_shapes_need_not_be_linear(tmp_path):
    path = tmp_path / "odd.toml"
    shapes = STENCIL.read_text().replace('"x + 2"', '"ceil_div(x, 4) * 4 + y % 3"')
    path.write_text(shapes.replace('"z + 2"', '"max(z, y) + x"'))
    cases = unseen_cases(load_kernel(path), 4, 100)
    assert np.isfinite(cases.cost(decided(train(path, effort=0.01), cases))).all()


def test_a_seed_fixes_the_file():
    first, again, other = (train("saxpy", seed=seed, effort=0.01).to_bytes() for seed in (3, 3, 4))
    assert first == again
    assert first != other


def test_the_ablation_is_blind_to_speeds():
    model = train_tree(Evidence(SGEMV), effort=0.01, cross_level=False)
    fast = Machine.load("cluster16x2")
    slow = Machine([fast.levels[0] | {"latency": 1.0}, *fast.levels[1:]])

    def differs(model):
        return model.bind(fast).decide(m=3000, n=3000) != model.bind(slow).decide(m=3000, n=3000)

    assert not differs(model)
    assert differs(Model.load("sgemv"))


@pytest.mark.parametrize("learner", [*LEARNERS, Ridge()])
def test_every_learner_gives_legal_answers_on_both_engines(learner, tmp_path):
    train("saxpy", learner=learner, effort=0.03).save(tmp_path / "model.onnx")
    cases = unseen_cases(load_kernel("saxpy"), 3, 50)
    native, oracle = (
        decided(Model.load(tmp_path / "model.onnx", engine), cases)
        for engine in ("native", "onnxruntime")
    )
    assert np.isfinite(cases.cost(native)).all()
    assert np.median(np.abs(np.log(cases.cost(native) / cases.cost(oracle)))) < 1e-3
    assert np.log(cases.cost(cases.random(0)) / cases.cost(native)).mean() > 0


def test_a_regressor_that_the_library_lacks_runs_on_onnxruntime(tmp_path, seqtune):
    with pytest.warns(SeqtuneWarning, match='engine="onnxruntime"'):
        train("saxpy", learner=KNeighborsRegressor(1), effort=0.03).save(tmp_path / "knn.onnx")
    with pytest.raises(SeqtuneError) as refusal:
        Model.load(tmp_path / "knn.onnx")
    assert refusal.value.status == "unsupported_graph"
    assert (
        "basis: learned" in seqtune("map", tmp_path / "knn.onnx", "n=9999", "--machine", "smp2").out
    )
    assert seqtune("run", tmp_path / "knn.onnx", "n=9999", "--backend", "model").status == 0


def habit(rows):
    """A way of mapping that the cost model would not choose."""
    row = {"L1.Mblk": rows // 8, "L1.Nblk": 16, "L1.ways.i": 2, "L1.ways.j": 1, "L1.pipeline": 2}
    return Decision.from_row(row)


@pytest.mark.parametrize("learner", [None, "linear", "transform"])
def test_hand_written_mappings_are_followed(learner, tmp_path):
    tuner, data = Model.load("sgemv").bind("cmp4"), []
    for rows in (256, 512, 1024, 2048, 4096):
        (tmp_path / f"{rows}.mp").write_text(tuner.to_sequoia(habit(rows), m=rows, n=1024))
        data.append(f"cmp4={tmp_path}/{rows}.mp")
    trained = train("sgemv", data, learner=learner, effort=0.05).bind("cmp4")
    assert tuner.decide(m=1024, n=1024) != habit(1024)
    assert trained.decide(m=1024, n=1024) == habit(1024)


def test_a_mapping_is_paired_with_its_machine(tmp_path):
    path = tmp_path / "mine.mp"
    path.write_text(Model.load("sgemv").bind("cmp4").to_sequoia(habit(64), m=64, n=64))
    with pytest.raises(SeqtuneError, match=r"mine\.mp: a mapping does not name its machine"):
        train("sgemv", path)
    with pytest.raises(SeqtuneError, match="maps 2 levels, but gpu1 has 4"):
        train("sgemv", f"gpu1={path}")
    one_child = Machine([{"kind": "memory", "children": 1}, {"kind": "thread"}])
    (tmp_path / "mine.toml").write_text(one_child.to_toml())
    with pytest.warns(SeqtuneWarning, match="need 2 children, and the limit is 1"):
        model = train("sgemv", path, learner="linear")
    assert model.bind(one_child).decide(m=64, n=64).levels[0].tunables == {"Mblk": 8, "Nblk": 16}


@pytest.fixture(scope="module")
def sluggish():
    """cmp4 with threads that are a hundred times slower to start, and timings from it."""
    factors = np.where(np.isin(CONSTANTS, ["fork_seconds", "thread_seconds"]), 100.0, 1.0)
    space, rows = MappingSpace(SGEMV, Machine.load("cmp4"), factors=factors), []
    for side in (30, 70, 150, 330, 700, 1500):
        sizes = {"m": side, "n": side}
        for decision in [space.optimise(sizes, effort=500), *space.sample(sizes, 25)]:
            seconds = space.cost(sizes, decision)
            rows.append({"machine": "cmp4", **sizes, **decision.to_row(), "seconds": seconds})
    return space, rows


def test_timings_correct_what_the_description_leaves_out(sluggish):
    space, rows = sluggish
    cases = random_cases([space], 200, np.random.default_rng(1))
    model = train("sgemv", rows, effort=0.15)
    assert speed_up(cases, model, decided(Model.load("sgemv"), cases)) > 1.3


def test_evaluate_scores_a_tree_on_timings_and_on_the_cost_model(sluggish):
    on_timings = evaluate("sgemv", sluggish[1][:78], learner="forest")
    assert (on_timings.method, len(on_timings.cases)) == ("nearest", 3)
    assert on_timings.overall.search_16 > on_timings.overall.baselines["random"]
    simulated = evaluate("saxpy")
    assert simulated.method == "simulated"
    assert 1 >= simulated.overall.top_1 > simulated.overall.baselines["hand_rule"]
