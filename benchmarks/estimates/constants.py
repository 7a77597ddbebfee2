"""The GPU constants, fitted to all the public timings or to all but one kernel's."""

import hashlib
import json
import os
import re
import sys
from functools import cache
from pathlib import Path

import numpy as np
from fitting import fit
from sweeps import (
    ATTENTION_TILES,
    LOOP_NESTS,
    PROGRAMS,
    SAME_KERNEL,
    Sweep,
    counted_sweeps,
    tiled_sweeps,
)

from offline_trainer.engine.tiling_costs import CONSTANT_VALUES
from offline_trainer.engine.tree_space import CONSTANTS

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "benchmarks/programs"))

HEADER = ROOT / "native/src/estimate/gpu_constants.h"
KEPT_FITS = ROOT / "build/gpu_constants"
CONSTANT = re.compile(r"X\((\w+), SQ_FITTED\([^,]+, ([^)]+)\)\)")

# Each set's weight in a fit: more for more sizes and GPUs.
WEIGHTS = {
    "inductor_mm": 2,
    "triton_matmul_square": 0.7,
    "gemm_gpu": 0.7,
    "conv2d_gpu": 1,
    "conv2d_gpu_mixed": 0.3,
    **dict.fromkeys(LOOP_NESTS, 0.12),
    ATTENTION_TILES: 0.3,
    "attention": 0.8,
    "attention_backward": 0.3,
    "rows": 0.3,
    "matmul": 0.8,
}


@cache
def sweeps_of(name: str) -> list[Sweep]:
    if name not in PROGRAMS:
        return tiled_sweeps(name)
    from cases import counted  # needs Triton and PyTorch

    return counted_sweeps(name, counted(name))


@cache
def factors_without(name: str | None = None) -> np.ndarray:
    """Factors on the constants as built, fitted from the guesses with no timing of that set's
    kernel. A fit takes about 3 s, and is kept in KEPT_FITS."""
    kept = [each for each in WEIGHTS if SAME_KERNEL.get(each, each) != SAME_KERNEL.get(name, name)]
    sweeps = [sweep for each in kept for sweep in sweeps_of(each)]
    guesses = {constant: float(guess) for constant, guess in CONSTANT.findall(HEADER.read_text())}
    sources = [*sorted(HEADER.parent.glob("gpu*")), Path(__file__).with_name("fitting.py")]
    text = [CONSTANT.sub(r"\1 \2", path.read_text()) for path in sources]
    rows = [(WEIGHTS[sweep.name], _digest(sweep, _as_factors(guesses))) for sweep in sweeps]
    file = KEPT_FITS / f"{hashlib.sha256(repr((text, rows)).encode()).hexdigest()[:16]}.json"
    if not file.exists():
        values = fit(sweeps, _as_factors(guesses), list(guesses), WEIGHTS) * CONSTANT_VALUES
        KEPT_FITS.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps({each: values[CONSTANTS.index(each)] for each in guesses}))
        partial.replace(file)
    return _as_factors(json.loads(file.read_text()))


def _digest(sweep: Sweep, factors: np.ndarray) -> str:
    """It changes with the timings, and with the counts."""
    return f"{sweep.seconds.sum():.9g} {np.log(sweep.predicted(factors)).mean():.4f}"


def _as_factors(figures: dict[str, float]) -> np.ndarray:
    pairs = zip(CONSTANTS, CONSTANT_VALUES, strict=True)
    return np.array([figures.get(name, value) / value for name, value in pairs])


def write() -> None:
    figures = dict(zip(CONSTANTS, factors_without() * CONSTANT_VALUES, strict=True))

    def line(match: re.Match[str]) -> str:
        return f"X({match[1]}, SQ_FITTED({figures[match[1]]:.3g}, {match[2]}))"

    HEADER.write_text(CONSTANT.sub(line, HEADER.read_text()))
    print(f"Wrote {HEADER.relative_to(ROOT)}. Build again, and retrain the bundled models.")
