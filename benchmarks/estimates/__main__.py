"""The estimator against real timings and real compiles: python benchmarks/estimates [PART...]

It needs SEQTUNE_DATA, Triton and PyTorch, and no GPU. By default it prints the first three parts.

  picks       the share of the optimum of its pick, with constants fitted without the scored kernel
  forms       whether a nest that is written another way gets the same answers
  launches    whether what it calls launchable ran
  measured    its picks for Halide and Numba on this CPU, by benchmarks/compilers
  compiles    its shared memory, against Triton's compiles
  registers   its registers, against ptxas; needs nvcc
  trained     models trained with no timings
  timings     models trained with timings
  peer        the bundled triton_matmul; needs nvidia-matmul-heuristics
  fit         fits the GPU constants on everything, and rewrites gpu_constants.h
"""

import argparse
import subprocess
import sys
from pathlib import Path

import compiles
import constants
import picks
import registers
import trained

PARTS = {
    "picks": picks.print_shares,
    "forms": picks.print_invariance,
    "launches": picks.print_launches,
    "measured": lambda: subprocess.run(
        [sys.executable, Path(__file__).parents[1] / "compilers"], check=True
    ),
    "compiles": compiles.report,
    "registers": registers.report,
    "trained": trained.no_timings,
    "timings": trained.with_timings,
    "peer": trained.bundled_and_peer,
    "fit": constants.write,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(PARTS)[:3])
    parts = parser.parse_args().parts
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]}")
    for part in parts:
        PARTS[part]()
        print()
