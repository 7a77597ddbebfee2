from math import prod
from pathlib import Path

import numpy as np
import pytest

import runtime_plugin
from offline_trainer.engine.tree_cases import TreeCases
from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.evaluation.simulated import decided, searched, shares
from offline_trainer.kernels import BUILTIN_KERNELS, kernel_of, load_kernel
from offline_trainer.learn.sampling.machines import with_other_speeds, without
from offline_trainer.learn.tree.random_cases import random_cases, unseen_cases, with_random_rules
from runtime_plugin import Machine, Model
from runtime_plugin.machine.files import NAMED_MACHINES

each_kernel = pytest.mark.parametrize("name", BUILTIN_KERNELS)


def mean(values):
    return np.exp(np.log(values).mean())


@each_kernel
def test_the_compiled_model_is_the_bundled_file_of_the_kernel_file(name):
    model = Model.load(name)
    assert (
        model.to_bytes()
        == (Path(runtime_plugin.__file__).parent / f"models/{name}.onnx").read_bytes()
    )
    assert kernel_of(model) == load_kernel(name)
    assert len(model.to_bytes()) < 200_000


@each_kernel
@pytest.mark.parametrize(("depths", "least"), [((2, 3), 0.96), ((4,), 0.94), ((5, 6), 0.90)])
def test_share_of_the_cost_models_optimum(name, depths, least):
    first, *rest = (unseen_cases(load_kernel(name), depth, 100) for depth in depths)
    cases = sum(rest, first)
    assert mean(shares(cases, {"model": decided(Model.load(name), cases)}, 1500)["model"]) >= least


@each_kernel
@pytest.mark.parametrize("machine", NAMED_MACHINES)
def test_the_papers_machines_beat_the_hand_rule_with_and_without_speeds(name, machine):
    actual = Machine.load(machine)
    for described in (actual, without(actual)):
        space = MappingSpace(load_kernel(name), described, actual=actual)
        cases = random_cases([space], 100, np.random.default_rng(0))
        assert (
            mean(cases.cost(cases.hand_rule()) / cases.cost(decided(Model.load(name), cases))) >= 1
        )


@pytest.mark.parametrize("machine", ["smp32", "cluster32"])
@pytest.mark.parametrize(
    ("name", "small", "large"),
    [
        ("saxpy", {"n": 100}, {"n": 10**8}),
        ("sgemv", {"m": 32, "n": 16}, {"m": 16384, "n": 16384}),
        ("matmul", {"m": 12, "n": 12, "k": 12}, {"m": 8192, "n": 8192, "k": 8192}),
        ("conv2d", {"m": 12, "n": 12, "u": 3, "v": 3}, {"m": 8192, "n": 8192, "u": 9, "v": 9}),
    ],
)
def test_a_small_problem_stays_on_few_children_and_a_large_one_uses_all(
    machine, name, small, large
):
    tuner = Model.load(name).bind(machine)
    assert prod(tuner.decide(**small).levels[0].ways.values()) <= 2
    assert prod(tuner.decide(**large).levels[0].ways.values()) == 32


def test_search_recovers_half_of_the_loss_to_wrong_speeds():
    kernel, generator = load_kernel("matmul"), np.random.default_rng(0)
    described, model = unseen_cases(kernel, 4, 60), Model.load("matmul")
    spaces = [
        MappingSpace(
            kernel, each.machine, each.variant, with_other_speeds(each.machine, generator, 1.5)
        )
        for each in described.spaces
    ]
    cases = TreeCases(spaces, described.sizes)
    found = shares(cases, {"top": decided(model, cases), "16": searched(model, cases, 16)}, 1500)
    assert 1 - mean(found["16"]) < (1 - mean(found["top"])) / 2


def test_a_renamed_machine_gets_the_same_answer():
    model, gpu = Model.load("matmul"), Machine.load("gpu1")
    twin = Machine(gpu.levels, "another name")
    assert model.bind(twin).decide(m=999, n=77, k=5) == model.bind(gpu).decide(m=999, n=77, k=5)


def test_the_basis_follows_the_distance_from_training():
    model = Model.load("conv2d")
    tuner, image = model.bind("smp2"), {"m": 1000, "n": 1000, "v": 3}
    assert tuner.decide(**image, u=5).basis == "learned"
    assert tuner.decide(**image, u=200).basis == "extrapolated"
    far = tuner.decide(**image, u=50_000)
    assert far.basis == "fallback"
    assert far == MappingSpace(load_kernel("conv2d"), tuner.machine).hand_rule(
        image | {"u": 50_000}
    )
    deep = Machine([{"kind": "memory", "children": 2}] * 9 + [{"kind": "core"}])
    assert model.bind(deep).decide(**image, u=5).basis == "extrapolated"


@each_kernel
def test_share_of_the_optimum_under_rules_that_are_given_only_at_bind(name):
    plain, generator = unseen_cases(load_kernel(name), 4, 400), np.random.default_rng([0, 2**32])
    cases = TreeCases([with_random_rules(space, generator) for space in plain.spaces], plain.sizes)
    cases = cases.take(cases.bytes() > 0)
    assert mean(shares(cases, {"model": decided(Model.load(name), cases)}, 1500)["model"]) >= 0.90


@pytest.mark.parametrize("kibibytes", [16, 32, 48])
def test_there_is_no_cliff_where_a_filter_nearly_fills_a_cache(kibibytes):
    core = {"kind": "core", "children": 1, "bytes": "1 MiB", "lanes": 8}
    thread = {"kind": "thread", "bytes": kibibytes * 1024}
    tuner = Model.load("conv2d").bind(Machine([{"kind": "memory", "children": 2}, core, thread]))
    space, rates = MappingSpace.of(tuner), []
    for side in range(20, 100):
        sizes = {"m": 128, "n": 128, "u": side, "v": side}
        decision = tuner.decide(**sizes)
        assert prod(decision.levels[-1].tunables.values()) >= 128, side
        rates.append(side * side / space.cost(sizes, decision))
    assert min(rates) > 0.6 * max(rates)
