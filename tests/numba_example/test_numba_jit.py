import re
import sys
from importlib.util import find_spec

from toolchain import ROOT, lacking, run


def test_the_example_collects_trains_and_prints_its_speed(tmp_path):
    if not find_spec("numba"):
        lacking("numba")
    output = run(sys.executable, ROOT / "examples/numba_jit.py", 8, cwd=tmp_path)
    assert len(re.findall(r"'tile': (8|32|128), 'parallel': [01]} +\d+\.\d\dx", output)) == 5
    assert re.search(r"Speed against the fixed default .*: \d+\.\d\dx", output)
