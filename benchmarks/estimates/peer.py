"""NVIDIA's nvMatmulHeuristics on the same cases, in the readings that are kindest to it."""

import itertools
import timeit

import numpy as np
import nvMatmulHeuristics as nv
from replayed import cases_of

BOARDS = {"A100": ["A100_SXM_80GB", "A100_PCIE_80GB"], "H100": ["H100_SXM", "H100_NVL"]}
TUNABLES = ("BLOCK_M", "BLOCK_N", "BLOCK_K", "num_warps", "num_stages")
READINGS = (
    "the timed configuration nearest to its pick",
    "the nearest tile, with that tile's best warps and stages",
    "the first timed tile among its best 32, likewise",
)


class _Library(nv.NvMatmulHeuristicsInterface):
    def __del__(self):
        """Its own ends the process, in version 0.1.0."""


class Heuristics:
    def __init__(self, board):
        flags = nv.NvMatmulHeuristicsFlags.PERF_MODEL_BASED_AUTO_TUNING
        self._library = _Library(nv.NvMatmulHeuristicsTarget.TRITON, "HSH", flags=flags)
        self._gpu = self._library.createHardwareDescriptor()
        self._library.setHardwarePredefinedGpu(self._gpu, nv.NvMatmulHeuristicsNvidiaGpu[board])
        for transposed in itertools.product([False, True], repeat=2):
            layout = nv.boolsToNvMatmulHeuristicsLayout(*transposed)
            self._library.loadInternalDiscoverySet(layout, self._gpu)

    def ask(self, m, n, k, count=1, transposed=(False, False)):
        layout = nv.boolsToNvMatmulHeuristicsLayout(*transposed)
        return self._library.get_with_mnk(m, n, k, layout, count, self._gpu)

    def readings(self, case, times):
        transposed = (case["a_layout"] == "col", case["b_layout"] == "col")
        picks = self.ask(*(int(case[name]) for name in "mnk"), 32, transposed)
        picks = [_as_triton(each["kernel"]) for each in picks]
        timed, seconds = np.array(list(times)), np.array(list(times.values()))
        if not picks:
            return [seconds.min() / np.median(seconds)] * len(READINGS)

        def distances(pick):
            return np.abs(np.log2(timed / pick))

        def best_of_tile(pick):
            apart = distances(pick)[:, :3].sum(axis=1)
            return seconds[apart == apart.min()].min()

        nearest = seconds[(distances(picks[0]) @ [1, 1, 1, 0.25, 0.25]).argmin()]
        exact = [each for each in picks if (timed[:, :3] == each[:3]).all(axis=1).any()]
        return seconds.min() / [nearest, best_of_tile(picks[0]), best_of_tile((exact or picks)[0])]


def _as_triton(kernel):
    tile = np.array([kernel.cta_tile_m, kernel.cta_tile_n, kernel.cta_tile_k])
    warps = tile[0] * tile[1] / max(kernel.warp_tile_m * kernel.warp_tile_n, 1)
    return np.array([*tile, max(warps, 1), max(kernel.stages, 1)])


def shares(table):
    """For one GPU's 16-bit rows: each reading's share, on whichever board's preset suits it."""
    cases, found = list(cases_of(table, ["m", "n", "k"], TUNABLES)), []
    for board in BOARDS[table["machine"].iloc[0][:4]]:
        heuristics = Heuristics(board)
        found.append(np.exp(np.log([heuristics.readings(*each) for each in cases]).mean(axis=0)))
    return np.max(found, axis=0)


def seconds_to_answer(tuner, shapes):
    """A call's time from Python: the peer's, and the tuner's."""
    heuristics = Heuristics("A100_SXM_80GB")

    def least(answer):
        return min(timeit.repeat(lambda: [answer(*each) for each in shapes], number=1, repeat=5))

    own = least(lambda m, n, k: tuner.decide(m=m, n=n, k=k).tunables)
    return least(heuristics.ask) / len(shapes), own / len(shapes)
