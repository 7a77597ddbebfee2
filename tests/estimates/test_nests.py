"""How a loop nest is written changes no answer."""

import itertools

import numpy as np
import pytest

from runtime_plugin import Machine, Model

MACHINES = {
    "hopper": Machine.gpu(132, 232448, architecture="sm_90"),
    "unnamed": Machine.gpu(108, 166912),
    "cpu": Machine.load("cmp4"),
}
SIDES = {"P": [1, 16, 64, 128], "Q": [16, 32, 256], "R": [16, 64], "warps": [2, 4, 8]}
COMPILED = {"threads": "32 * warps", "buffers": 3}
BY_HAND = {"threads": "32 * warps", "interleaved": 1}
# Each has its loops, with capitals for reductions; its arrays, the output last; and its flops.
NESTS = {
    "product": ("mnK", ["m k", "k n", "m n"], "2 * m * n * k"),
    "rows by rows": ("mnK", ["m k", "n k", "m n"], "2 * m * n * k"),
    "stencil": ("mn", ["m+4 n+4", "m n"], "50 * m * n"),
    "transpose": ("mn", ["m n", "n m"], "m * n"),
    "norm": ("mN", ["m n", "n", "m n"], "8 * m * n"),
    "attention": ("mN", ["m k", "n k", "n k", "m k"], "4 * m * n * k"),
}


def declared(loops, arrays, flops, keys, tiles=1, sizes=None):
    """A loop over b has no tile of its own but 1, and an extent of 1 unless `sizes` gives one."""
    looped = loops.lower()
    first = {size: side for size, side in zip("mnkb", [*"PQR", 1], strict=True) if size in looped}
    second = {size: f"min({first[size]}, {side})" for size, side in (("m", 4), ("n", 2))}
    nest = {
        "name": "nest",
        "sizes": [*"bmnk"],
        "flops": flops,
        "loops": [
            {"name": f"over_{size}", "size": size, "tunable": f"{size}_block"}
            | {"reduction": size not in loops}
            for size in looped
        ],
        "arrays": [
            {"name": f"x{at}", "shape": shape.split(), "access": "in" if at else "out"}
            for at, shape in reversed(list(enumerate(reversed(arrays))))
        ],
    }
    tiling = {"kernel": nest, "sizes": {"b": 1} | (sizes or {}), "blocks": [first, second][:tiles]}
    kernel = {"name": "tiled", "sizes": [*"mnk"], "tunables": [*SIDES], "values": SIDES}
    return Model.declare(kernel | {"element_bytes": 2, "tiling": tiling | keys})


def rankings(model, machine, shapes):
    tuner = model.bind(machine)
    return [[each.tunables for each in tuner.top(72, m=m, n=n, k=k)] for m, n, k in shapes]


def rewritten(loops, arrays):
    """Every order of the parallel loops, and a loop of extent 1 at every place: in no array, or
    as every array's first or last axis."""
    parallel = [each for each in loops if each.islower()]
    for order in itertools.permutations(parallel):
        yield "".join(order) + loops[len(parallel) :], arrays
    for place, form in itertools.product(range(len(loops) + 1), ("{}", "b {}", "{} b")):
        yield f"{loops[:place]}b{loops[place:]}", [form.format(each) for each in arrays]


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("nest", NESTS)
@pytest.mark.parametrize(
    ("keys", "tiles"),
    [(COMPILED | {"matrix_units": 1}, 1), (COMPILED, 1), (BY_HAND, 2), ({"shared_bytes": 0}, 2)],
    ids=["matrix units", "compiled", "by hand", "no shared memory"],
)
def test_order_and_loops_of_extent_1_change_no_answer(machine, nest, keys, tiles):
    loops, arrays, flops = NESTS[nest]
    random = np.random.default_rng(len(nest))
    shapes = [(4096, 4096, 64), (1, 700, 33), *(2 ** random.uniform(0, [13, 13, 7], (3, 3)))]
    shapes = np.array(shapes, int).tolist()
    usual = rankings(declared(loops, arrays, flops, keys, tiles), MACHINES[machine], shapes)
    assert len({str(each) for each in usual}) > 1
    for form in rewritten(loops, arrays):
        model = declared(*form, flops, keys, tiles)
        assert rankings(model, MACHINES[machine], shapes) == usual, form


@pytest.mark.parametrize("machine", ["hopper", "unnamed"])
@pytest.mark.parametrize("nest", ["product", "attention"])
@pytest.mark.parametrize("batch", [2, 48])
def test_a_batch_is_the_same_as_a_loop_or_folded_into_the_rows(machine, nest, batch):
    loops, arrays, flops = NESTS[nest]
    keys, shapes = (
        COMPILED | {"matrix_units": 1},
        [*itertools.product((128, 4096), (512, 4000), (64, 128))],
    )
    batched = [f"b {each}" for each in arrays]
    looped = declared(f"b{loops}", batched, f"b * {flops}", keys, sizes={"b": batch})
    folded = declared(loops, arrays, flops, keys, sizes={"m": f"{batch} * m"})
    ours, theirs = (rankings(each, MACHINES[machine], shapes) for each in (looped, folded))
    assert [each[0] for each in ours] == [each[0] for each in theirs]
