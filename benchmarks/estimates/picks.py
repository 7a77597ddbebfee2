"""Replayed: what the estimator's picks are worth, with no timings and no training."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from constants import factors_without, sweeps_of
from replayed import cases_of
from sweeps import (
    ATTENTION_TILES,
    LOOP_NESTS,
    PROGRAMS,
    TIMINGS,
    Sweep,
    case_columns,
    kernel_of_set,
    launch_errors,
    machine_of,
    mean_share,
    table_of,
    tiled_sweeps,
)

from offline_trainer.cli.common import print_table
from runtime_plugin import Model
from runtime_plugin.kernel.definition import Kernel, Loop

TYPES = {"16-bit": ["float16", "bfloat16"], "tf32": ["tf32"], "float32": ["float32"]}


def _parts() -> Iterator[tuple[str, list[Sweep]]]:
    """Each row of the table, and the sweeps whose cases it averages."""
    table = table_of("inductor_mm")
    for title, types in TYPES.items():
        for sweep in tiled_sweeps("inductor_mm", table[table["dtype"].isin(types)]):
            yield f"inductor_mm, {title}, {sweep.gpu}", [sweep]
    for name in TIMINGS[1:]:
        yield name, sweeps_of(name)
    for name in LOOP_NESTS:
        yield f"loop_nests/{name}", sweeps_of(name)
    yield "programs/attention, by a tiling", sweeps_of(ATTENTION_TILES)
    for name in PROGRAMS:
        yield f"programs/{name}, read from Triton", sweeps_of(name)


def print_shares() -> None:
    rows = []
    for title, sweeps in _parts():
        held_out = factors_without(sweeps[0].name)
        columns = (held_out, 1), (held_out, 4), (None, 1)
        picks = (np.concatenate([sweep.picks(*each) for sweep in sweeps]) for each in columns)
        rows.append((title, [mean_share(each) for each in picks]))
    nests = np.array([figures for title, figures in rows if title.startswith("loop_nests")])
    rows += [("loop_nests: their mean", nests.mean(0)), ("loop_nests: their worst", nests.min(0))]
    print_table(
        ["Replayed: share of the optimum", "Fitted without its kernel", "Best of 4", "As built"],
        [[title, *(f"{each:.3f}" for each in figures)] for title, figures in rows],
    )


def with_batch_loop(kernel: Kernel, place: int) -> Kernel:
    """One more parallel loop, of extent 1, which is every array's first axis."""
    tiling, tree = kernel.tiling, kernel.tiling.kernel
    loops = (*tree.loops[:place], Loop("one", "single", "single_block"), *tree.loops[place:])
    tree = replace(
        tree,
        sizes=("single", *tree.sizes),
        tunables=tuple(loop.tunable for loop in loops),
        loops=loops,
        arrays=tuple(replace(each, shape=("single", *each.shape)) for each in tree.arrays),
    )
    return replace(
        kernel, tiling=replace(tiling, kernel=tree, sizes=tiling.sizes | {"single": "1"})
    )


def folded(attention: Kernel) -> Kernel:
    """The batch folded into the queries, and a loop over d in its place."""
    tiling, tree = attention.tiling, attention.tiling.kernel
    loops = (tree.loops[1], Loop("e", "d", "d_block"), tree.loops[2])
    tree = replace(
        tree,
        sizes=tree.sizes[1:],
        flops="4 * queries * keys * d",
        tunables=tuple(loop.tunable for loop in loops),
        loops=loops,
        arrays=tuple(replace(each, shape=each.shape[1:]) for each in tree.arrays),
    )
    sizes = {"queries": "batches * queries", "keys": "keys", "d": "d"}
    blocks = ({"queries": "BLOCK_M", "keys": "BLOCK_N"},)
    return replace(attention, tiling=replace(tiling, kernel=tree, sizes=sizes, blocks=blocks))


def declared_answers(kernel: Kernel, name: str, table) -> list[tuple]:
    """`Model.declare`'s pick in each case, among what was timed in it."""
    model, answers = Model.declare(kernel), []
    for case, times in cases_of(table, case_columns(kernel, table), kernel.tunables):
        allow = [dict(zip(kernel.tunables, each, strict=True)) for each in times]
        variant = {each: case[each] for each in kernel.variants}
        tuner = model.bind(machine_of(case["machine"], name), variant, allow)
        decision = tuner.decide(**{size: int(case[size]) for size in kernel.sizes})
        answers.append(tuple(decision.tunables.values()))
    return answers


def print_invariance() -> None:
    matmul, attention = kernel_of_set("inductor_mm"), kernel_of_set(ATTENTION_TILES)
    some = table_of("inductor_mm").query("(m + n + k) % 12 == 0")
    forms = [
        (
            f"inductor_mm, with a loop of extent 1 at {at}",
            "inductor_mm",
            with_batch_loop(matmul, at),
        )
        for at in range(4)
    ]
    forms.append(("attention, with the batch folded", ATTENTION_TILES, folded(attention)))
    tables = {"inductor_mm": some, ATTENTION_TILES: table_of(ATTENTION_TILES)}
    usual = {name: declared_answers(kernel_of_set(name), name, tables[name]) for name in tables}
    rows = []
    for title, name, kernel in forms:
        pairs = zip(usual[name], declared_answers(kernel, name, tables[name]), strict=True)
        rows.append([title, f"{sum(a == b for a, b in pairs)} of {len(usual[name])}"])
    print_table(["The nest, written another way", "Cases with the same answer"], rows)


def print_launches() -> None:
    rows = []
    for name in TIMINGS[:2]:
        count, failed, refused = launch_errors(name)
        rows.append(
            [name, *map(str, (count, failed, refused)), f"{1 - (failed + refused) / count:.2%}"]
        )
    print_table(
        ["Replayed: what launches", "Rows", "Offered, and failed", "Refused, and ran", "Right"],
        rows,
    )
