import numpy as np
import pandas as pd
import pytest

from offline_trainer.engine.tree_space import CONSTANTS, MappingSpace
from offline_trainer.kernels import load_kernel
from offline_trainer.learn.tree.calibration import calibrate, measured_on
from runtime_plugin import Machine

GPU = [
    {"kind": "device", "children": 40},
    {"kind": "multiprocessor", "children": 1024, "bytes": "64 KiB", "lanes": 32},
    {"kind": "thread"},
]
OTHERWISE = {"multiprocessor_bandwidth": 0.15, "load_latency": 4, "step_instructions": 3}


def simulated(space, sides):
    rows = []
    for side in sides:
        sizes = dict.fromkeys("mnk", side)
        best = space.optimise(sizes, effort=1000)
        for decision in [best, *space.neighbours(sizes, best), *space.sample(sizes, 15)]:
            seconds = space.cost(sizes, decision)
            rows.append({"dtype": "float32", **sizes, **decision.to_row(), "seconds": seconds})
    return measured_on(space.kernel, space.machine, pd.DataFrame(rows))


@pytest.mark.parametrize("limits", [{}, {"tiled": ["multiprocessor"]}, {"tiled": ["thread"]}])
def test_timings_of_a_gpu_correct_the_cost_at_other_sizes(limits):
    actual = np.array([OTHERWISE.get(name, 1.0) for name in CONSTANTS])
    space = MappingSpace(load_kernel("matmul").with_rules(**limits), Machine(GPU), factors=actual)
    factors, unseen = (
        calibrate(simulated(space, (256, 1000, 4096))),
        simulated(space, (700, 2048)),
    )

    def error(factors):
        return np.abs(np.log(unseen.predicted(factors) / unseen.seconds)).mean()

    assert error(factors) < error(None) / 5
    assert factors[CONSTANTS.index("fork_seconds")] == 1
