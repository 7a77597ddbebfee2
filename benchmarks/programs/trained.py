"""Models from seqtune.triton.train, beside the estimates that taught them, on real timings.

    SEQTUNE_DATA=... python benchmarks/programs/trained.py [NAME ...]

No timing is trained on. The time of a decision from C is measured, in turns with triton_matmul's.
It needs a C compiler, and takes about three minutes.
"""

import argparse
import ctypes
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import cases
import numpy as np

from runtime_plugin import Model
from runtime_plugin._native import ffi, lib
from runtime_plugin.adapters.triton.estimates import Estimates
from seqtune.triton import train

ROOT = Path(__file__).resolve().parents[2]
CALLS, ROUNDS = 4096, 21
UNSHRUNK = 128  # Inductor shrinks its blocks for a smaller size, so it has other Configs there


def matmul():
    """Of 16 bits, by a transposed matrix, as in a linear layer."""

    def launch(m, n, k):
        case = SimpleNamespace(m=m, n=n, k=k, dtype="float16", a_layout="row", b_layout="col")
        return cases.data().matmul(case)[1:]

    timed = [
        (case, {size: case.arguments[size.upper()] for size in "mnk"})
        for case in filter(cases.is_scored, cases.launches("matmul", stride=3))
        if case.arguments["a_column"] == case.arguments["b_row"] == 1
    ]
    timed = [(case, sizes) for case, sizes in timed if min(sizes.values()) >= UNSHRUNK]
    return launch, dict.fromkeys("mnk", (UNSHRUNK, 65536)), timed


def attention():
    """Causal, on the RTX 5070 Ti."""

    def launch(length, d):
        shape = {"batch": batch, "heads": 16, "group": 1, "queries": length, "keys": length, "d": d}
        return cases.data().attention(SimpleNamespace(**shape, causal=1, window=0, paged=0))[1:]

    timed = [
        (case, {"length": case.arguments["KEYS"], "d": case.arguments["D"]})
        for case in cases.launches("attention")
        if case.machine.stem == "RTX_5070_Ti" and case.arguments["CAUSAL"]
    ]
    batch = len(timed[0][0].arguments["q"])
    return launch, {"length": (128, 32768), "d": [64, 128]}, timed


KERNELS = {"matmul": matmul, "attention": attention}


def shares(model, timed):
    """The teacher's and the model's."""
    taught, learned = [], []
    for case, sizes in timed:
        machine = cases.machine_at(case.machine)
        ranked = Estimates(case.kernel, case.configs, case.grid, case.arguments, machine).ranked()
        places = {id(each.config): place for place, each in enumerate(ranked)}
        taught.append(cases.share(case.seconds, [places[id(each)] for each in case.configs]))
        top = [each.tunables for each in model.bind(machine).top(len(case.configs), **sizes)]
        rows = [{name: each.all_kwargs()[name] for name in model.tunables} for each in case.configs]
        learned.append(cases.share(case.seconds, [[*top, row].index(row) for row in rows]))
    return cases.mean_share(taught), cases.mean_share(learned)


def seconds_from_c(model, machine, sizes):
    """Of its decision, and of triton_matmul's, at sizes that vary within their training."""
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("decide.c"), f"{folder}/decide.so"
        options = ["-O2", "-shared", "-fPIC", f"-I{ROOT}/native/include"]
        subprocess.run(["cc", *options, source, "-o", library], check=True)
        loop = ctypes.CDLL(library).seconds_of
    loop.restype = ctypes.c_double
    random = np.random.default_rng(0)

    def timer(tuner, ranges):
        table = np.column_stack([random.integers(*each, CALLS) for each in ranges])
        pointers = ffi.addressof(lib, "seqtune_tuner_decide"), tuner._handle
        words = [*(int(ffi.cast("uintptr_t", each)) for each in pointers), table.ctypes.data]
        return lambda _=(tuner, table): loop(*map(ctypes.c_size_t, (*words, len(ranges), CALLS)))

    own = timer(model.bind(machine), list(sizes.values()))
    bundled = timer(Model.load("triton_matmul").bind(machine), [(UNSHRUNK, 16384)] * 3)
    rounds = np.array([(own(), bundled()) for _ in range(ROUNDS)])
    if (rounds < 0).any():
        raise SystemExit("a decision was not the network's")
    return np.median(rounds, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", default=list(KERNELS))
    warnings.filterwarnings("ignore", "TRITON_DEFAULT_FP_FUSION")
    print("| Kernel | Cases | Estimate | Model | Training, CPU s | Decision | triton_matmul's |")
    print("|---" * 7 + "|")
    for name in parser.parse_args().names:
        launch, sizes, timed = KERNELS[name]()
        first, paths = timed[0][0], sorted({case.machine for case, _ in timed})
        begun = time.process_time()
        model = train(first.kernel, first.configs, launch, sizes, [*map(cases.machine_at, paths)])
        took = time.process_time() - begun
        taught, learned = shares(model, timed)
        own, bundled = seconds_from_c(model, cases.machine_at(paths[0]), sizes)
        print(
            f"| {name} | {len(timed)} | {taught:.3f} | {learned:.3f} | {took:.0f} "
            f"| {own * 1e6:.2f} µs | {bundled * 1e6:.2f} µs |",
            flush=True,
        )


if __name__ == "__main__":
    main()
