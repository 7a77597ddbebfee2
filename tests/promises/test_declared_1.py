"""Declared models keep opening. Never write these fixtures again."""

from pathlib import Path

from offline_trainer.kernels import kernel_of
from runtime_plugin import Model

FOLDER = Path(__file__).with_name("declared_1")
GPU = FOLDER.with_name("format_2") / "gpu.toml"
SIZES = {"M": 4096, "N": 4096, "K": 4096}


def test_a_declared_tiling_opens_whole_and_answers_by_estimate():
    model = Model.load(FOLDER / "tiling.model")
    assert kernel_of(model) == kernel_of(Model.load(GPU.with_name("tiled.onnx")))
    assert model.bind(GPU).decide(**SIZES).basis == "estimated"


def test_one_that_was_saved_as_onnx_still_answers_with_its_first_values():
    decision = Model.load(FOLDER / "tiling.onnx").bind(GPU).decide(**SIZES)
    assert (decision.basis, *decision.tunables.values()) == ("fallback", 16, 16, 32, 2, 2)
