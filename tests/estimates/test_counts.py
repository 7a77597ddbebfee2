"""The public estimator: counts and a machine give seconds."""

import math
import subprocess
import sys

import numpy as np
import pytest

from runtime_plugin import Machine, SeqtuneError
from runtime_plugin._native import ffi, lib
from runtime_plugin.errors import call
from runtime_plugin.estimator import (
    A_ALONG_M,
    B_ALONG_N,
    NO_MATRIX_UNITS,
    Counts,
    Product,
    estimate,
    to_structs,
)

H100 = Machine.gpu(132, 232448, bandwidth=3.35e12, flops=66.9e12, architecture="sm_90")
COPY = Counts(groups=1 << 16, threads=128, loads=2, stores=2, waits=1, memory_bytes=2**29)


def board(architecture, lanes=32):
    return Machine.gpu(100, 1 << 20, lanes=lanes, architecture=architecture)


def product(element_bytes=2, flags=0, threads=256, **more):
    """4,096 work-groups that each multiply 128 x 4,096 by 4,096 x 128."""
    buffer = 256 * 32 * element_bytes
    counts = Counts(
        groups=4096,
        threads=threads,
        stages=3,
        steps=128,
        pipelined_waits=128,
        load_bytes=128 * buffer,
        buffer_bytes=buffer,
        live_registers=128 * 128 / threads,
        products=[Product(128, 128, 128, 32, element_bytes, flags)],
    )
    return counts._replace(**more)


def seconds(counts, machine=H100):
    return estimate(counts, machine).seconds


def test_the_fields_are_the_headers_in_its_order():
    names = [name for name, _ in ffi.typeof("seqtune_counts").fields]
    assert ["size", *Counts._fields, "product_count", "product_stride"] == names
    assert [*Product._fields] == [name for name, _ in ffi.typeof("seqtune_product").fields]


def test_a_copy_is_held_back_by_the_memory():
    found = estimate(COPY, H100)
    assert found.limit == "memory"
    assert 1 < found.seconds / (2**29 / 3.35e12) < 1.5


def test_a_cpu_takes_counts_too():
    few, many = (Counts(groups=64, threads=count, arithmetic=1e6) for count in (1, 32))
    assert seconds(few, Machine.load("smp32")) > 10 * seconds(many, Machine.load("smp32"))


@pytest.mark.parametrize(
    ("counts", "limit"),
    [
        (COPY._replace(threads=2048), "threads"),
        (product(stages=15), "shared_memory"),
        (product(compiled_shared_bytes=232449), "shared_memory"),
    ],
)
def test_what_cannot_launch_takes_for_ever(counts, limit):
    assert estimate(counts, H100)[:2] == (math.inf, limit)


def test_a_compile_overrules_the_estimators_own_figures():
    found = estimate(product(stages=15, compiled_shared_bytes=49152, compiled_registers=64), H100)
    assert found[2:] == (64, 49152, 4)
    clean, spilled = (product(compiled_registers=255, compiled_spill_bytes=n) for n in (0, 2000))
    assert seconds(spilled) > 1.5 * seconds(clean)


def test_blackwell_keeps_a_wide_products_sums_out_of_the_registers():
    large = product(threads=128, live_registers=256, products=[Product(128, 128, 256, 32, 2)])
    slowdowns = [
        seconds(large, board(name)) / seconds(product(threads=128), board(name))
        for name in ("sm_100", "sm_90")
    ]
    assert slowdowns[0] < 2.2 < 5 < slowdowns[1]


def test_a_long_work_group_makes_a_tail():
    assert seconds(product(groups=264, longest=2)) > 1.3 * seconds(product(groups=264))


@pytest.mark.parametrize("layout", [A_ALONG_M, B_ALONG_N])
def test_on_hopper_tf32_wants_both_operands_along_k(layout):
    assert seconds(product(4, layout)) > 1.5 * seconds(product(4))
    assert seconds(product(2, layout)) == seconds(product(2))
    assert seconds(product(4, layout), board("sm_80")) == seconds(product(4), board("sm_80"))


def test_each_architecture_has_its_own_matrix_units():
    def gain(architecture, element_bytes, lanes=32):
        machine = board(architecture, lanes)
        exact = product(element_bytes, NO_MATRIX_UNITS)
        return seconds(exact, machine) / seconds(product(element_bytes), machine)

    assert gain("sm_75", 2) == 1
    assert gain("sm_80", 2) > 4
    assert gain("gfx942", 4, 64) > 1.5
    assert gain("gfx90a", 4, 64) == 1
    exact = product(4, NO_MATRIX_UNITS)
    assert seconds(exact, board("gfx90a", 64)) < 0.7 * seconds(exact, board("gfx906", 64))


@pytest.mark.parametrize(
    ("architecture", "groups"), [("sm_80", 32), ("sm_86", 16), ("sm_87", 16), ("sm_110", 24)]
)
def test_resident_work_groups_are_the_architectures(architecture, groups):
    assert estimate(COPY._replace(threads=32), board(architecture)).resident_groups == groups


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        (COPY._replace(loads=-1), "the count loads must be from 0"),
        (COPY._replace(waits=math.nan), "the count waits must be from 0"),
        (COPY._replace(groups=0), "groups must be at least 1"),
        (COPY._replace(threads=0), "threads must be at least 1"),
        (COPY._replace(products=[Product(1, 16, 0, 16, 2)]), "product 0"),
        (COPY._replace(steps="many"), "counts are numbers"),
    ],
)
def test_bad_counts_are_named(counts, message):
    with pytest.raises(SeqtuneError, match=message):
        estimate(counts, H100)


def test_a_struct_with_no_size_is_refused():
    structs, _kept = to_structs([COPY])
    with pytest.raises(SeqtuneError, match="SEQTUNE_ESTIMATE_INIT"):
        call(lib.seqtune_counts_estimate, structs, H100._handle, ffi.new("seqtune_estimate *"))


@pytest.mark.parametrize("machine", [H100, Machine.load("gpu1"), Machine.load("cmp4")], ids=str)
def test_any_counts_have_a_time_unless_they_cannot_launch(machine):
    random = np.random.default_rng(0)
    for _ in range(1500):
        values = 10 ** random.uniform(-3, random.choice([3, 17.9]), len(Counts._fields) - 1)
        values *= random.random(len(values)) < 0.6
        shape = 2 ** random.uniform(0, 20, 3), 2.0 ** random.integers(-3, 5), random.integers(32)
        products = [Product(values[6], *shape[0], *shape[1:], values[7])][: random.integers(2)]
        counts = Counts(1 + values[0], 1 + values[1] % 1100, *values[2:], products)
        found = estimate(counts, machine)
        assert found.seconds > 0
        assert math.isinf(found.seconds) == (found.limit in ("threads", "shared_memory"))


def test_it_needs_no_numpy():
    program = "import sys, runtime_plugin.estimator; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
