"""From a [tiling], and any timings, to a flat kernel's model."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from offline_trainer.data.timings import Timings
from offline_trainer.engine.tiled_inputs import FEATURE_SET, Floats, Integers
from offline_trainer.engine.tiling_costs import Factors
from offline_trainer.feedback import progress
from offline_trainer.kernels import Kernel
from offline_trainer.learn.export import (
    as_model,
    as_regressor,
    check_engines,
    export_graph,
    pack_floats,
)
from offline_trainer.learn.flat.cases import usable_timings
from offline_trainer.learn.flat.packing import as_lines, pack_candidates
from offline_trainer.learn.tiled.configurations import ValueSpace, first_sample, why_none_is_legal
from offline_trainer.learn.tiled.contexts import ContextSampler
from offline_trainer.learn.tiled.observations import Observations, observe, with_timed_values
from offline_trainer.learn.tiled.problems import Problems
from offline_trainer.learn.tiled.ranker import input_ranges, train_ranker
from offline_trainer.learn.tiled.teacher import Teacher
from runtime_plugin import Machine, Model, SeqtuneError

_LESSONS, _STEPS = 1400, 6000  # at an effort of 1
_MOST_LESSONS = 8000
_WIDTHS = 96, 128  # of the two hidden layers; the second for longer training on timings
_PROBES = 64  # half as many again gain 0.001, and slow `bind`
_TRIED_CONTEXTS = 12


def train_tiled(
    source: Kernel | Timings,
    machines: Sequence[Machine] = (),
    seed: int = 0,
    effort: float = 1.0,
    factors: Factors | None = None,
) -> Model:
    """`machines` get more training than others. `factors` scale the cost model's constants."""
    timings = usable_timings(source) if isinstance(source, Timings) else None
    kernel = with_timed_values(source) if isinstance(source, Timings) else source
    for name in kernel.tunables:
        if name not in kernel.values and name not in kernel.default:
            raise SeqtuneError(
                f"{kernel.name}: a [tiling] with no timings needs [values] for {name}"
            )
    random = np.random.default_rng(seed)
    timed_machines = [each for each in timings.machines.values() if each] if timings else []
    sampler = ContextSampler(kernel, machines, timed_machines, random)
    with threadpool_limits(1):  # sums then have one order, whatever the number of cores
        space = ValueSpace(kernel, random)
        problems, sample = _start(sampler, space, random)
        seen = observe(timings, sampler, random) if timings else None
        teacher = Teacher(sampler, problems, space, sample, seen, factors, effort, random)
        work = effort * (1 + 1.5 * teacher.plenty)
        count = int(np.clip(_LESSONS * work, 100, _MOST_LESSONS))
        lessons = [teacher.lesson() for _ in progress(range(count), "Simulating")]
        ranges = input_ranges(lessons)
        width = _WIDTHS[seen is not None and work >= 2]
        network = train_ranker(lessons, ranges, width, max(int(_STEPS * work), 50), random)
        estimator = as_regressor(network.raw_layers())
        proto = export_graph(estimator, len(ranges))
        check_engines(
            estimator, proto, random.uniform(ranges[:, 0], ranges[:, 1], (64, len(ranges)))
        )
    probes = np.vstack([problems.reference, teacher.draw_sizes(_PROBES - 1, 0.6)])
    largest = np.maximum(problems.largest, seen.sizes.max(axis=0)) if seen else problems.largest
    limits = np.column_stack([problems.smallest, largest]).tolist()
    metadata = {
        "seqtune.kernel": kernel.to_text(),
        "seqtune.features": FEATURE_SET,
        **pack_candidates(teacher.listed),
        "seqtune.flat.sizes": as_lines(limits),
        "seqtune.tiled.ranges": pack_floats(ranges[:, :3]),
        "seqtune.tiled.probes": as_lines(probes),
        "seqtune.tiled.machines": pack_floats(_traits(seen, teacher.machines)),
        "seqtune.tiled.far": "estimate",
        "seqtune.tiled.timed": str(teacher.timed),
    }
    provenance = {
        "learner": "tiling",
        "seed": seed,
        "effort": effort,
        "machines": list(timings.machines) if timings else [],
        "simulated_on": ["GPUs"] * (sampler.gpu_share != 0) + ["CPUs"] * (sampler.gpu_share != 1),
        "size_ranges": dict(zip(kernel.sizes, limits, strict=True)),
        "timings": len(timings.table) if timings else 0,
        "cases": len(seen.sizes) if seen else 0,
        "candidates": space.count,
    }
    return as_model(proto, metadata, provenance, timings.code_version if timings else "")


def _start(
    sampler: ContextSampler, space: ValueSpace, random: np.random.Generator
) -> tuple[Problems, Integers]:
    """The sizes to train on, and a first sample of the configurations that are legal somewhere."""
    gpu = bool(sampler.gpu_share and sampler.gpu_share >= 0.5)
    problems = Problems(sampler.kernel, sampler.of_kind(gpu).inputs)
    sampler.settle_kind(problems.reference, space.draw()[:2000])
    contexts = [sampler.draw() for _ in range(_TRIED_CONTEXTS)]
    sample = first_sample(space, contexts, problems.reference, problems.draw(len(contexts), random))
    if not len(sample):
        raise why_none_is_legal(sampler.kernel, contexts, problems.reference)
    return problems, sample


def _traits(seen: Observations | None, count: int) -> Floats:
    """Each timed machine's traits, and whether each is known."""
    if not seen:
        return np.zeros(0, np.float32)
    inputs = [seen.contexts[seen.machine.tolist().index(at)].inputs for at in range(count)]
    return np.nan_to_num(np.array([each.context[: 2 * each.widths.traits] for each in inputs]))
