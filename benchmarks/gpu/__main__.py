"""Everything that needs a GPU, in under ten minutes: python benchmarks/gpu [--quick]

It needs nvcc, PyTorch and Triton, and no network. Each part writes its tables to the folder as it
goes. --quick runs small sizes on OpenCL and on a stand-in GPU, to show that the scripts work.

For a machine that has neither seqtune nor a network, run --pack elsewhere, and copy this tree.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Each part's script, its table, and the seconds after which it starts nothing new.
PARTS = {
    "triton": ("triton_tuning.py", "triton.md", 300),
    "mappings": ("mappings.py", "mappings.md", 160),
    "library": ("library.py", "library.md", 240),
}
USUAL = ("triton", "mappings")  # the library takes minutes more, and has no quick mode
GRACE = 60  # seconds past that, after which a part is ended
# What seqtune needs here that an image with PyTorch, pandas and matplotlib usually lacks.
PACKED = ("cffi", "pycparser", "tomli-w", "cloudpickle", "filelock", "joblib", "fla-core")


def packages(python):
    return ROOT / "build" / f"packages-{python}"


def pack(python):
    """For a machine of this one's kind, whose Python is of that version."""
    pip, wheels = [sys.executable, "-m", "pip", "--quiet"], packages(python) / "wheels"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", wheels, ROOT], check=True)
    target = ["--target", packages(python), "--python-version", python, "--upgrade", "--no-deps"]
    subprocess.run([*pip, "install", *target, *PACKED, *wheels.glob("*.whl")], check=True)
    print(f"Copy this tree, with {packages(python)}.")


def run_part(name, options):
    """Whether it ended well."""
    script, table, budget = PARTS[name]
    (options.folder / table).unlink(missing_ok=True)
    arguments = ["--folder", str(options.folder), "--budget", str(budget)]
    command = [sys.executable, Path(__file__).with_name(script), *arguments]
    command += ["--quick"] * options.quick
    paths = [os.environ.get("PYTHONPATH"), str(packages("{}.{}".format(*sys.version_info)))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    start = time.monotonic()
    try:
        status = subprocess.run(command, env=environment, timeout=budget + GRACE).returncode
        outcome = f"exit status {status}"
    except subprocess.TimeoutExpired:
        status, outcome = 1, "ended at its limit"
    print(f"{name}: {time.monotonic() - start:.0f} s, {outcome}", file=sys.stderr)
    if (options.folder / table).exists():
        print((options.folder / table).read_text(), flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser("benchmarks/gpu", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default two")
    parser.add_argument("--folder", type=Path, default=Path("build/gpu"))
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--pack", metavar="PYTHON", help="for the other machine's, such as 3.12")
    options = parser.parse_args()
    if options.pack:
        pack(options.pack)
        return
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    options.folder.mkdir(parents=True, exist_ok=True)
    outcomes = [run_part(name, options) for name in options.parts or USUAL]
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
