import re
from pathlib import Path

import pytest

from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.kernels import BUILTIN_KERNELS, Kernel, kernel_toml, load_kernel
from runtime_plugin import Machine, SeqtuneError

FLAT = """\
name = "blur"
sizes = ["n"]
tunables = ["tile", "schedule"]
constraints = ["tile <= n"]
[variants]
border = [0, 1]
[values]
tile = [8, 16]
schedule = ["static", 4]
[default]
tile = 8
schedule = "static"
"""
TREE = (Path(__file__).parents[2] / "examples" / "stencil3d.toml").read_text()


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "kernel.toml").write_bytes(text.encode(encoding))
        return load_kernel(tmp_path / "kernel.toml")

    return from_text


def test_a_flat_kernel(load):
    assert load(FLAT) == Kernel(
        "blur",
        ("n",),
        ("tile", "schedule"),
        {"border": (0, 1)},
        ("tile <= n",),
        {"tile": (8, 16), "schedule": ("static", 4)},
        {"tile": 8, "schedule": "static"},
    )


def test_kernels_survive_both_of_their_texts(load):
    for kernel in (load(FLAT), load(TREE), *map(load_kernel, BUILTIN_KERNELS)):
        assert load(kernel_toml(kernel)) == kernel
        assert Kernel.from_text(kernel.to_text()).to_text() == kernel.to_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them(load, encoding):
    saved = FLAT.replace("\n", "\r\n").replace("name", "Name").replace('["n"]', '[" n "]')
    assert load(saved, encoding) == load(FLAT)


@pytest.mark.parametrize(
    ("setting", "variants", "last", "expected"),
    [
        ("element_bytes = 4", 'dtype = ["float32", "float16"]', "float16", 2),
        ("", 'dtype = ["float32", "float64"]', "float64", 8),
        ("element_bytes = 2", 'dtype = ["float32", "float16"]', "float32", 4),
        ("element_bytes = 2", 'T = ["float32", "float16"]', "float32", 4),
        ("element_bytes = 2", 'dtype = ["fp32", "fp64"]', "fp64", 8),
        ("", 'T = ["half", "float", "double"]', "half", 2),
        ("", 'dtype = ["torch.float32", "torch.bfloat16"]', "torch.bfloat16", 2),
        ("", 'T = ["float16", "float8_e4m3fn"]', "float8_e4m3fn", 1),
        ("", 'dtype = ["float16", "custom"]', "float16", 2),
        ("element_bytes = 8", 'dtype = ["float16", "custom"]', "custom", 8),
        ("element_bytes = 2", 'precision = ["single", "double"]', "single", 4),
        ("", 'buffering = ["single", "double"]', "double", 4),
        ("element_bytes = 2", 'index = ["int32", "int64"]', "int64", 2),
        ("", 'sums = ["fp64", "fp16"]\ndtype = ["fp16", "int8"]', "fp16", 2),
        ('element_bytes = "4"', 'dtype = ["float32", "float16"]', "float16", 4),
        ("element_bytes = { small = 1, wide = 16 }", 'kind = ["small", "wide"]', "wide", 16),
        ('element_bytes = "4 + 4 * wide"', "wide = [0, 1]", 1, 8),
    ],
)
def test_a_variant_may_set_element_bytes(load, setting, variants, last, expected):
    kernel = load(TREE.replace("element_bytes = 8", setting) + f"[variants]\n{variants}")
    space = MappingSpace(kernel, Machine.load("smp2"), dict.fromkeys(kernel.variants, last))
    (level,) = space.hand_rule(dict.fromkeys("xyz", 1)).levels
    assert level.footprint_bytes == level.pipeline * (27 + 1) * expected
    assert load(kernel_toml(kernel)) == kernel


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (FLAT, "constraints", "constrains", 'Did you mean "constraints"'),
        (FLAT, 'name = "blur"', "", 'needs "name"'),
        (FLAT, '"blur"', '"blur */ x"', "letters, digits and underscores"),
        (FLAT, '["n"]', '"n"', '"sizes" of a flat kernel must be a list'),
        (FLAT, '["n"]', '["tile"]', '"tile" is used twice'),
        (FLAT, '["n"]', '["n", "seconds"]', "is a column of every timings table"),
        (FLAT, "tile <= n", "tile <= m", 'constraint "tile <= m": "m" is not one of the names'),
        (FLAT, "tile = 8\n", "", '[default] needs "tile"'),
        (FLAT, "[0, 1]", "[]", "border needs at least one value"),
        (FLAT, "[8, 16]", "[8, 16", "line 9"),
        (TREE, 'size = "y"', 'size = "w"', 'loop j: "w" is not one of the sizes'),
        (TREE, 'size = "y"', 'size = "x"', "loops i and j both run over size x"),
        (TREE, '"out"', '"write"', "it must be in, out or inout"),
        (TREE, '"x + 2"', '"xBlock + 2"', '"xBlock" is not one of the names'),
        (TREE, "element_bytes = 8", "element_bytes = 0", "must be a positive integer"),
        (TREE, "element_bytes = 8", 'constraints = ["x < 9"]', '"constraints"'),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(load, text, old, new, message):
    with pytest.raises(SeqtuneError, match=r"kernel\.toml.*" + re.escape(message)):
        load(text.replace(old, new))


def test_a_misspelt_built_in():
    with pytest.raises(SeqtuneError, match='Did you mean "matmul"'):
        load_kernel("matmull")
