"""A real Kernel Tuner run on a C kernel, from its cache files to a decision."""

import json

import numpy as np
import pytest
from toolchain import lacking, need

# A slow setting does 200 times the work, so that no noise can change the winner.
SOURCE = """
#include <time.h>

extern "C" float total(float *x, int n) {
    clock_t start = clock();
    volatile float sum = 0;
    for (int pass = 0; pass < passes; pass++)
        for (int block = 0; block < n; block += width)
            for (int i = block; i < n && i < block + width; i++) sum = sum + x[i];
    return 1e3f * (clock() - start + 1) / CLOCKS_PER_SEC;
}
"""


@pytest.mark.filterwarnings("ignore::UserWarning:kernel_tuner")
def test_from_a_cache_file_to_a_decision(seqtune, tmp_path, monkeypatch):
    need("g++")
    try:
        from kernel_tuner import tune_kernel
        from kernel_tuner.file_utils import store_output_file
    except ImportError:
        lacking("kernel_tuner")
    monkeypatch.chdir(tmp_path)
    space = {"passes": [200, 1], "width": [16, 256]}
    for n in (2000, 8000):
        arguments = [np.ones(n, np.float32), np.int32(n)]
        results, _ = tune_kernel(
            "total", SOURCE, n, arguments, space, lang="C", cache=f"{n}.json", quiet=True
        )
    store_output_file("t4.json", results, space)

    for data, sizes in ((["2000.json", "8000.json"], ["n=4k"]), (["t4.json"], [])):
        assert seqtune("train", *data, "-o", "model.onnx").status == 0
        decision = json.loads(seqtune("map", "model.onnx", *sizes, "--format", "json").out)
        assert decision["tunables"]["passes"] == 1
        assert decision["tunables"]["width"] in space["width"]
