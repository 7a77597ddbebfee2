"""examples/onnxruntime_evaluator. It needs onnxruntime's C headers, which its wheel lacks."""

import os

import pytest
from sklearn.neighbors import KNeighborsRegressor
from toolchain import ROOT, STRICT, cmake_build, run

import offline_trainer
from runtime_plugin import Model, SeqtuneError

PREFIX = os.environ.get("SEQTUNE_ONNXRUNTIME")


@pytest.mark.skipif(not PREFIX, reason="set SEQTUNE_ONNXRUNTIME to onnxruntime-cpp's prefix")
@pytest.mark.filterwarnings("ignore:the library does not evaluate")
def test_c_runs_a_graph_that_the_library_does_not(installed, tmp_path):
    kernel, path = tmp_path / "scan.toml", tmp_path / "scan.onnx"
    kernel.write_text('name = "scan"\nsizes = ["n"]\ntunables = ["block"]\n')
    rows = [
        {"machine": "smp2", "n": block**2, "block": tried, "seconds": block**2 / tried + tried}
        for block in (4, 16, 64)
        for tried in (4, 16, 64)
    ]
    offline_trainer.train(kernel, [rows], learner=KNeighborsRegressor(1)).save(path)
    with pytest.raises(SeqtuneError, match="evaluator callback"):
        Model.load(path)
    options = f"-DCMAKE_PREFIX_PATH={installed};{PREFIX}", f"-DCMAKE_C_FLAGS={' '.join(STRICT)}"
    build = cmake_build(ROOT / "examples/onnxruntime_evaluator", tmp_path / "build", *options)
    for block in (4, 64):
        assert run(build / "decide", path, block**2) == f"extrapolated\nblock={block}\n"
