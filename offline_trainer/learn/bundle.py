"""Trains the bundled models: python -m offline_trainer.learn.bundle [KERNEL...]"""

import sys
from pathlib import Path

import runtime_plugin
from offline_trainer.learn.training import train
from offline_trainer.parallel import run_jobs

EFFORTS = {"matmul": 10, "conv2d": 5, "sgemv": 3, "saxpy": 3, "triton_matmul": 5}


def _train(name: str) -> None:
    path = Path(runtime_plugin.__file__).parent / "models" / f"{name}.onnx"
    train(name, effort=EFFORTS[name]).save(path)


if __name__ == "__main__":
    run_jobs(_train, sys.argv[1:] or list(EFFORTS), "Training")
    print("Wrote runtime_plugin/models. Build again, to compile them in.", file=sys.stderr)
