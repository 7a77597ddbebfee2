"""Each example checks its own results against NumPy's."""

import sys
from importlib.util import find_spec

import pytest
from toolchain import ROOT, lacking, run

EXAMPLES = sorted((ROOT / "examples" / "tilings").glob("*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_the_example_needs_no_training_and_computes_the_right_result(example, tmp_path):
    compiler = example.stem.split("_")[0]
    if not find_spec(compiler):
        lacking(compiler)
    output = run(sys.executable, example, cwd=tmp_path)
    assert output.count("{'rows': ") == output.count(" ms\n") == 3
