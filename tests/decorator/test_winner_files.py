"""Files for vLLM and SGLang hold only what their kernels compute rightly."""

import json
from pathlib import Path

import pytest

from runtime_plugin import Model

BLOCK_K = {"BLOCK_SIZE_K": [256, 48, 16, 128, 64]}
FP8 = {"dtype": ["fp8_w8a8"], "block_shape": ["None", "[128,128]", "[96,64]"]}


@pytest.fixture
def written(seqtune):
    def write(values, variants, *settings, style="sglang", sizes=("E=8", "N=192")):
        names = [each[0] for each in sizes]
        kernel = {"name": "moe", "sizes": [*names, "M"], "tunables": list(values)}
        Model.declare(kernel | {"values": values, "variants": variants}).save("m.onnx")
        options = ["device_name=GPU", *settings, "M=1", "--format", style]
        done = seqtune("map", "m.onnx", *sizes, *options)
        return (json.loads(done.out)["1"] if done.out else None), done.err

    return write


def test_a_trained_model_gives_no_block_along_k_that_spans_two_scales(seqtune):
    Path("configs").mkdir()
    for n, scale, block in (1024, "", 256), (2048, "", 256), (256, ",block_shape=[128,128]", 128):
        entries = {m: {"BLOCK_SIZE_K": block, "num_warps": 4 + 4 * (m > 99)} for m in (1, 64, 512)}
        entries[4096] = {"BLOCK_SIZE_K": 256, "num_warps": 8}  # vLLM ships such, and clamps them
        name = f"E=8,N={n},device_name=X,dtype=fp8_w8a8{scale}.json"
        Path("configs", name).write_text(json.dumps(entries))
    assert seqtune("train", "configs", "-o", "m.onnx").status == 0

    def blocks(style, *settings):
        done = seqtune("map", "m.onnx", "E=8", "N=2048", *settings, "--format", style)
        return {each["BLOCK_SIZE_K"] for each in json.loads(done.out).values()}

    for style in "vllm", "sglang":
        assert (blocks(style), blocks(style, "block_shape=[128,128]")) == ({256}, {128})


def test_blocks_fit_the_scales_and_the_weights(written):
    assert written(BLOCK_K, FP8)[0] == {"BLOCK_SIZE_K": 256}
    assert written(BLOCK_K, FP8, "block_shape=[96,64]")[0] == {"BLOCK_SIZE_K": 64}
    assert written({"BLOCK_SIZE_N": [64, 32]}, FP8, "block_shape=[96,64]")[0]["BLOCK_SIZE_N"] == 32
    assert written(BLOCK_K, {"dtype": ["int4_w4a16"]})[0]["BLOCK_SIZE_K"] in (16, 64)
    assert written({"GROUP_SIZE_M": [0, 1]}, {"dtype": ["a", "None"]})[0] == {"GROUP_SIZE_M": 1}


def test_only_vllms_int4_entries_may_lack_a_block(written):
    values, int4 = {"BLOCK_SIZE_K": ["None", 64], "num_warps": [4]}, {"dtype": ["int4_w4a16"]}
    assert written(values, int4, style="vllm")[0] == {"num_warps": 4}
    assert written(values, int4)[0] == written(values, FP8, style="vllm")[0] != {"num_warps": 4}


def test_with_no_right_entry_nothing_is_written(written):
    entry, message = written({"BLOCK_SIZE_K": [256]}, FP8, "block_shape=[128,128]")
    assert entry is None and "128 % BLOCK_SIZE_K == 0" in message


def test_keys_that_the_kernel_lacks_are_left_out_and_false_stays_false(written):
    values = {"SPLIT_K": [2], "grf_mode": [128], "USE_TMA": ["False"]}
    assert written(values, {})[0] == {"USE_TMA": False}
    assert "SPLIT_K" in written(values, {}, style="vllm")[0]
    for device, splits in ("NVIDIA_H20", True), ("NVIDIA_A100", False):
        entry, _ = written(values, {}, f"device_name={device}", sizes=("N=8", "K=8"))
        assert ("SPLIT_K" in entry) == splits


def test_vllm_has_one_moe_file_for_every_h200(written):
    def name(device, **options):
        return written(BLOCK_K, {}, f"device_name={device}", **options)[1]

    assert "=NVIDIA_H200.json" in name("NVIDIA H200 NVL", style="vllm")
    assert "=NVIDIA_GH200_96GB.json" in name("NVIDIA GH200 96GB", style="vllm")
    assert "=NVIDIA_H200_NVL.json" in name("NVIDIA H200 NVL")
    assert "=NVIDIA_H200_NVL.json" in name("NVIDIA H200 NVL", style="vllm", sizes=("N=8", "K=8"))
