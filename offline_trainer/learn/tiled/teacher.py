"""The lessons that a tiled model learns from: simulated times, corrected by any timings."""

import numpy as np

from offline_trainer.engine.tiled_inputs import Floats, Integers
from offline_trainer.engine.tiling_costs import Factors
from offline_trainer.learn.sampling.sizes import sizes_near
from offline_trainer.learn.tiled.configurations import ValueSpace, distinct, survey
from offline_trainer.learn.tiled.contexts import Context, ContextSampler
from offline_trainer.learn.tiled.correction import Correction, calibrate
from offline_trainer.learn.tiled.observations import Observations
from offline_trainer.learn.tiled.problems import Problems
from offline_trainer.learn.tiled.ranker import Lesson

_CASES, _CONFIGURATIONS = 32, 96  # in one lesson
_SIZES = 30_000  # drawn at once, at an effort of 1
_SURVEYED_CONTEXTS, _SURVEYED_CASES = 48, 12
# Listed by a model with no timings. `bind` weighs each, and three times as many gain 0.002.
_MOST_UNTIMED = 128
_MOST_MARKED = 48  # timed configurations that get an input of their own
MOST_MACHINES = 32  # likewise, timed machines
_TIMED_SHARES = 0.4, 0.65  # of the lessons, for timed machines: with few cases, and with many
_MANY_CASES = 1500


class Teacher:
    """`pool` has every configuration that a lesson may hold: the timed ones, then the others that
    the model's file lists, then the rest."""

    def __init__(
        self,
        sampler: ContextSampler,
        problems: Problems,
        space: ValueSpace,
        sample: Integers,
        seen: Observations | None,
        factors: Factors | None,
        effort: float,
        random: np.random.Generator,
    ) -> None:
        self._sampler, self._problems, self._seen, self._random = sampler, problems, seen, random
        self._sizes = problems.draw(int(_SIZES * np.clip(effort, 0.1, 4)), random)
        self._factors = calibrate(seen, factors, random) if seen else factors
        timed = seen.configurations if seen else sample[:0]
        self.timed = len(timed)
        self.machines = min(int(seen.machine.max()) + 1, MOST_MACHINES) if seen else 0
        self.plenty = min(len(seen.sizes) / _MANY_CASES, 1) if seen else 0  # of timings
        self._correction = Correction(seen, self._factors) if seen else None
        count = round(_SURVEYED_CONTEXTS * np.clip(2 * effort, 0.2, 3))
        contexts = [self._draw_context() for _ in range(count)]
        sizes = [self.draw_sizes(_SURVEYED_CASES, 0.3) for _ in contexts]

        def log_seconds(tunables: Integers) -> Floats:
            pairs = zip(contexts, sizes, strict=True)
            return np.vstack([self._log_seconds(*each, own, tunables) for each, own in pairs])

        # What the tiling does not mention counts only once timings have varied it.
        self._learns = contexts[0][0].inputs.mentioned | (timed != space.usual).any(axis=0)
        self._usual = space.usual
        sample = distinct(np.vstack([timed[:_MOST_MARKED], sample]))
        sample, listed = survey(space, sample, self._learns, log_seconds, random)
        self.pool = distinct(np.vstack([timed, sample[listed], sample]))
        self.listed = distinct(
            np.vstack([timed, sample[listed[: None if seen else _MOST_UNTIMED]]])
        )

    def draw_sizes(self, count: int, timed_share: float) -> Integers:
        """That share of them is timed, or near what was timed."""
        random = self._random
        sizes = self._sizes[random.integers(len(self._sizes), size=count)]
        if self._seen:
            timed = sizes_near(self._seen.sizes, count, random)
            sizes = np.where(random.random((count, 1)) < timed_share, timed, sizes)
        return sizes

    def lesson(self) -> Lesson:
        (context, machine), random = self._draw_context(), self._random
        of_timed = bool(self._seen) and random.random() < (0.6 if machine >= 0 else 0.35)
        sizes = self.draw_sizes(_CASES, 0.85 if of_timed else 0.5 if machine >= 0 else 0.2)
        places = self._draw_places(context, sizes[0], of_timed)
        tunables = self.pool[places]
        shown = np.where(self._learns, tunables, self._usual)
        inputs, tiles = context.inputs.configurations(self._problems.reference, shown)
        marks = places[:, None] == np.arange(min(self.timed, _MOST_MARKED))
        return Lesson(
            context.inputs,
            np.append(context.inputs.context, np.arange(self.machines) == machine).astype(
                np.float32
            ),
            *context.inputs.cases(sizes),
            np.column_stack([inputs, places < self.timed, marks]).astype(np.float32),
            tiles,
            self._log_seconds(context, machine, sizes, tunables),
        )

    def _log_seconds(
        self, context: Context, machine: int, sizes: Integers, tunables: Integers
    ) -> Floats:
        logs = context.table(sizes, tunables, self._factors)
        return (
            logs + self._correction(context, machine, sizes, tunables) if self._correction else logs
        )

    def _draw_context(self) -> tuple[Context, int]:
        """With its machine's number, or -1."""
        seen, random = self._seen, self._random
        if (
            not seen
            or not self.machines
            or random.random() > np.interp(self.plenty, (0, 1), _TIMED_SHARES)
        ):
            return self._sampler.draw(), -1
        # Small tables get more than their share, and so does each variant that was not timed.
        weights = np.sqrt(np.bincount(seen.context, minlength=len(seen.contexts)))
        number = random.choice(len(weights), p=weights / weights.sum())
        context, machine = seen.contexts[number], int(seen.machine[number])
        return context if random.random() < 0.85 else self._sampler.on(context.machine), machine

    def _draw_places(self, context: Context, sizes: Integers, of_timed: bool) -> Integers:
        """Half from the listed ones and half from all; or only timed ones. The earlier ones of
        each kind are the likelier, and those that launch come first."""
        random, count = self._random, min(_CONFIGURATIONS, len(self.pool))
        ranks = np.arange(len(self.pool))
        kind = np.where(ranks < self.timed, 0, np.where(ranks < len(self.listed), 1, 2))
        weights = np.where(kind == 2, 1, 1 / (ranks - self.timed * kind + 32))
        weights /= np.bincount(kind, weights)[kind]
        keys = random.exponential(size=len(ranks)) / weights
        drawn = np.argsort(keys[: self.timed if of_timed else None])[: 4 * count]
        permitted = context.permits(sizes, self.pool[drawn])
        permitted |= context.permits(self._problems.reference, self.pool[drawn])
        return np.resize(drawn[permitted] if permitted.any() else drawn, count)
