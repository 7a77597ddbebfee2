"""What timings add to the cost model: its constants again, and then what it still gets wrong."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial.distance import cdist

from offline_trainer.engine.tiled_inputs import Floats, Integers
from offline_trainer.engine.tiling_costs import Factors
from offline_trainer.learn.fitting import Fit, centred, fit_factors
from offline_trainer.learn.sampling.machines import is_gpu
from offline_trainer.learn.tiled.contexts import Context
from offline_trainer.learn.tiled.observations import Observations

# These were chosen on training folds of the public Triton timings.
_CALIBRATION_ROWS = 3000
_FIT = Fit(noise=0.16, prior=0.27, level_weight=0, rounds=6)  # stiff: all machines share it
_CASE_LENGTH, _TUNABLE_LENGTH = 8.0, 5.0  # doublings, summed, over which likeness falls to 1 / e
_ALIGNMENT_DISTANCE = 2.5  # in doublings: of a size that 16 divides from an odd one
_OTHER_LABEL = 2.0  # in doublings
_LASTING = 0.1, 0.9  # bounds on the part of an error that is the same at all sizes
_COMPARED_CASES = 400  # to estimate that part
_OTHER_VARIANT, _OTHER_WIDTH, _OTHER_MACHINE = 0.65, 0.5, 0.6  # likenesses
_NOISE = 0.15  # of a fast configuration's timing, against the errors' spread
_NEAR = 0.2  # the slowdown, in log time, at which that noise is twice as large
_LEAST_MARGIN, _NOVELTY_MARGIN = 0.02, 0.5  # for what was never timed: in log time, and in spreads


def calibrate(
    seen: Observations, start: Factors | None, random: np.random.Generator
) -> Factors | None:
    """Factors on the cost model's constants, held near `start`. Only ratios within a case count."""
    turn = random.permutation(len(seen.sizes))[seen.row_case] + random.random(len(seen.row_case))
    chosen = np.zeros(len(turn), bool)
    chosen[np.argsort(np.where(seen.measured, turn, np.inf))[:_CALIBRATION_ROWS]] = True
    if not (chosen & seen.measured).any():
        return start
    seen = seen.only(chosen & seen.measured)
    weights, simulate = (1 + seen.slowdowns(seen.log_seconds) / _NEAR) ** -2, seen.simulator()
    return fit_factors(
        lambda factors: simulate(factors) - seen.log_seconds, seen.row_case, weights, _FIT, start
    )


class Correction:
    """A Gaussian process over the calibrated model's errors. Its likeness is that of two cases
    times that of two configurations, so far from any timing it adds only what all agree on."""

    def __init__(self, seen: Observations, factors: Factors | None) -> None:
        self._seen = seen
        self._cases = np.empty((len(seen.sizes), 2 * seen.sizes.shape[1] + 2))
        best = np.empty(len(seen.sizes))  # simulated: a case may time only slow ones
        for number, context in enumerate(seen.contexts):
            own = seen.context == number
            self._cases[own] = self._describe(context, seen.sizes[own])
            best[own] = context.table(seen.sizes[own], seen.configurations[:32], factors).min(
                axis=1
            )
        simulated = seen.simulated(factors)
        slowdowns = np.minimum(seen.slowdowns(seen.log_seconds), seen.slowdowns(simulated))
        slowdowns += np.maximum(simulated - seen.slowdowns(simulated) - best[seen.row_case], 0)
        noise = _NOISE * (1 + slowdowns / _NEAR)
        errors = centred(seen.log_seconds - simulated, seen.row_case, noise**-2).clip(-1.5, 1.5)
        self._spread = np.sqrt(np.average(errors**2, weights=noise**-2))
        self._lasting = self._lasting_part(errors, noise**-2)
        self._weights = self._solve(errors, noise, self._closeness(seen.configurations))

    def __call__(
        self, context: Context, machine: int, sizes: Integers, tunables: Integers
    ) -> Floats:
        """[sizes, configurations], to add to log times. `machine` is its number, or -1."""
        kinship, closeness = self._kinship(context, machine), self._closeness(tunables)
        likeness = self._likeness(self._describe(context, sizes)) * kinship[self._seen.context]
        novelty = np.sqrt(1 - closeness.max(axis=0) ** 2)
        margins = (_LEAST_MARGIN + _NOVELTY_MARGIN * self._spread * novelty) * (novelty > 0)
        corrections = likeness @ self._weights @ closeness + margins * (kinship.max() > 0)
        return corrections.astype(np.float32)

    def _closeness(self, tunables: Integers) -> Floats:
        """[timed configurations, these]"""
        kernel, timed = self._seen.contexts[0].tiler.kernel, self._seen.configurations
        labelled = np.isin(kernel.tunables, kernel.labelled)
        numbers = (each[:, ~labelled] for each in (timed, tunables))
        logs = (np.sign(each) * np.log2(np.maximum(2.0 * np.abs(each), 1)) for each in numbers)
        distances = cdist(*logs, "cityblock")
        for own, other in zip(timed.T[labelled], tunables.T[labelled], strict=True):
            distances += _OTHER_LABEL * (own[:, None] != other)
        return np.exp(-distances / _TUNABLE_LENGTH, dtype=np.float32)

    def _lasting_part(self, errors: np.ndarray, weights: np.ndarray) -> float:
        """Fits a line to how well two cases' errors agree, against their nearness. Its value for
        cases that are far apart is the part of an error that does not depend on the sizes."""
        seen = self._seen
        grids = np.zeros((2, len(seen.sizes), len(seen.configurations)))
        grids[:, seen.row_case, seen.row_configuration] = weights, weights * errors
        some = slice(None, None, -(-len(seen.sizes) // _COMPARED_CASES))
        overlaps, products = (grid[some] @ grid[some].T for grid in grids)
        pairs = np.triu(seen.context[some, None] == seen.context[some], 1) & (overlaps > 0)
        nearness = self._nearness(self._cases[some])[:, some][pairs].astype(float)
        if len(np.unique(nearness)) < 3 or not self._spread:
            return _LASTING[0]
        overlaps = overlaps[pairs]
        _, far = np.polyfit(nearness, products[pairs] / overlaps, 1, w=np.sqrt(overlaps))
        return float(np.clip(far / self._spread**2, *_LASTING))

    def _solve(self, errors: np.ndarray, noise: np.ndarray, likeness: Floats) -> Floats:
        """The process's weights as [cases, configurations]. Each case has an offset of its own,
        which is projected out."""
        seen, cells = self._seen, (self._seen.row_case, self._seen.row_configuration)
        kinship = np.array([*map(self._kinship, seen.contexts, seen.machine)])
        cases = self._likeness(self._cases) * kinship[seen.context][:, seen.context]
        grid, precision = np.zeros((len(cases), len(likeness)), np.float32), noise**-2

        def project(values: np.ndarray) -> np.ndarray:
            return centred(values, seen.row_case, precision) / noise

        def weights(whitened: np.ndarray) -> Floats:
            grid[cells] = project(whitened * noise) / noise
            return grid

        def apply(whitened: np.ndarray) -> np.ndarray:
            return project((cases @ (weights(whitened) @ likeness))[cells]) + whitened

        system = LinearOperator((len(errors),) * 2, apply, dtype=float)
        return weights(cg(system, project(errors), rtol=2e-3, maxiter=250)[0])

    def _kinship(self, context: Context, machine: int) -> Floats:
        """A context's likeness to each timed one."""
        kinship = []
        for other, number in zip(self._seen.contexts, self._seen.machine, strict=True):
            differences = sum(other.variant[name] != each for name, each in context.variant.items())
            likeness = _OTHER_VARIANT**differences * (
                is_gpu(other.machine) == is_gpu(context.machine)
            )
            likeness *= 1 if other.element_bytes == context.element_bytes else _OTHER_WIDTH
            kinship.append(likeness * (1 if number in (machine, -1) else _OTHER_MACHINE))
        return np.array(kinship, np.float32)

    def _likeness(self, cases: np.ndarray) -> Floats:
        return self._lasting + (1 - self._lasting) * self._nearness(cases)

    def _nearness(self, cases: np.ndarray) -> Floats:
        return np.exp(-cdist(cases, self._cases, "cityblock") / _CASE_LENGTH, dtype=np.float32)

    @staticmethod
    def _describe(context: Context, sizes: Integers) -> np.ndarray:
        alignments = np.log2(np.minimum(sizes & -sizes, 16)) * (_ALIGNMENT_DISTANCE / 4)
        volumes = context.inputs.cases(sizes)[0][:, 1:3]
        return np.hstack([np.log2(sizes), alignments, volumes * [0.5, 1]])
