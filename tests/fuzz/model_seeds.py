"""Writes fuzz_model's seeds, which are small enough to mutate well. From the repository's root:

PYTHONPATH=tests python tests/fuzz/model_seeds.py tests/fuzz/seeds/model
"""

import sys
import tempfile
import tomllib
from pathlib import Path

import onnx
import pandas as pd
from graph.cases import CASES, mlp
from toolchain import ROOT

from offline_trainer.data.timings import read_timings
from offline_trainer.kernels import load_kernel
from offline_trainer.learn.export import seal
from offline_trainer.learn.flat.flat_trainer import train_flat
from runtime_plugin import Model

KERNEL = """
name = "scan"
sizes = ["m", "n"]
tunables = ["block", "order"]
constraints = ["block <= m * n", "block <= 8 * machine.leaves"]
variants = { dtype = ["float32", "float64"] }
default = { block = 1, order = "rows" }
"""
GRAPHS = ("Gemm", "Clip", "Flatten", "LinearRegressor", "SVM RBF", "trees averaged")


def flat_model(learner):
    rows = [
        (machine, "float32", n, 3, block, order, n / block + block * len(order))
        for machine in ("smp2", "cmp4")
        for n in (9, 900)
        for block in (1, 4, 16)
        for order in ("rows", "columns")
    ]
    table = pd.DataFrame(rows, columns=["machine", "dtype", "m", "n", "block", "order", "seconds"])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scan.toml").write_text(KERNEL)
        kernel = load_kernel(Path(folder, "scan.toml"))
    return train_flat(read_timings(kernel, [table]), learner).to_bytes()


def shrunk_model(name):
    """A bundled model's metadata, around a tiny graph of the same widths."""
    model = Model.load(name)
    graph = onnx.load_from_string(model.to_bytes()).graph
    inputs, outputs = (
        ends[0].type.tensor_type.shape.dim[1].dim_value for ends in (graph.input, graph.output)
    )
    metadata = model.metadata | {"seqtune.provenance": "{}"}
    for key, length in (("seqtune.flat.candidates", 120), ("seqtune.tiled.probes", 15)):
        if key in metadata:
            metadata[key] = metadata[key][:length]
    return seal(mlp(inputs, 2, outputs), "model", metadata)


def main(folder):
    seeds = {f"flat_{learner}": flat_model(learner) for learner in ("transform", "svr")}
    seeds |= {f"tree_2_{name}": shrunk_model(name) for name in ("matmul", "conv2d")}
    seeds["tiled"] = shrunk_model("triton_matmul")
    values = {"values": {"block": [1, 4, 16], "order": ["rows", "columns"]}}
    seeds["declared"] = Model.declare(tomllib.loads(KERNEL) | values).to_bytes()
    seeds["declared_tiling"] = Model.declare(
        ROOT / "examples/tilings/halide_stencil.toml"
    ).to_bytes()
    graphs = {name: CASES[name] for name in GRAPHS} | {"layers": mlp(1, 32, 9, 32, 1)}
    for name, proto in graphs.items():
        seeds[f"graph_{name.lower().replace(' ', '_')}"] = seal(proto, "model", {})
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in seeds.items():
        (folder / f"{name}.onnx").write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
