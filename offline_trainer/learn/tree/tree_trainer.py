"""From the cost model, timings and hand-written mappings to a tree kernel's model."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from offline_trainer.engine.tree_cases import TreeCases
from offline_trainer.engine.tree_draft import PAPER_FEATURES, TREE_FEATURES
from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.kernels import BUILTIN_KERNELS, Kernel, load_kernel
from offline_trainer.learn.export import as_regressor
from offline_trainer.learn.learners import learner_name, make_learner, wants_raw_features
from offline_trainer.learn.tree import policy
from offline_trainer.learn.tree.calibration import calibrated_cases
from offline_trainer.learn.tree.evidence import Evidence, Examples
from offline_trainer.learn.tree.labels import optimised
from offline_trainer.learn.tree.packaging import package
from offline_trainer.learn.tree.random_cases import random_cases, random_variant, training_spaces
from runtime_plugin import Model, SeqtuneError

# At an effort of 1.
_STEPS, _FURTHER_STEPS = 8000, 3000
_MACHINES, _CASES = 3000, 100_000
_LABELLED_CASES = 3000


def train_tree(
    evidence: Evidence,
    learner: Any = None,
    seed: int = 0,
    effort: float = 1.0,
    cross_level: bool = True,
) -> Model:
    """`cross_level=False` hides the cross-level features from the default learner."""
    generator = np.random.default_rng(seed)
    provenance: dict[str, Any] = {"learner": "auto", "seed": seed, "effort": effort}
    provenance["trained_on"] = _sources(evidence, learner)
    if evidence.timings and evidence.timings.code_version:
        provenance["code_version"] = evidence.timings.code_version
    with threadpool_limits(1):  # sums then have one order, whatever the number of cores
        own = _own_cases(evidence, max(int(_CASES * effort) // 4, 1000), generator, provenance)
        if learner is not None:
            return _fit_learner(evidence, learner, own, generator, effort, provenance)
        cases = _any_cases(evidence.kernel, effort, generator)
        adds = own or evidence.examples or evidence.kernel.limits
        if adds and (bundled := bundled_model(evidence.kernel)):
            network = policy.network_of(bundled, cases)
            if not (own or evidence.examples):
                steps = int(_FURTHER_STEPS * effort)
                policy.improve(network, cases, steps, generator, policy.FURTHER_RATE)
        else:
            network = policy.imitate(cases, generator, cross_level)
            policy.improve(network, cases, int(_STEPS * effort), generator)
        if own:
            mixed = own + cases.take(slice(len(own) // 3))  # others, so that it does not forget
            policy.improve(
                network, mixed, int(_FURTHER_STEPS * effort), generator, policy.FURTHER_RATE
            )
            cases = own + cases
        if examples := evidence.examples:
            rows = examples.cases.examples(TREE_FEATURES, examples.mappings)
            policy.follow_examples(network, *rows, cases, generator)
            cases = examples.cases + cases
        return package(as_regressor(network.raw_layers()), TREE_FEATURES, cases, provenance)


def _sources(evidence: Evidence, learner: Any) -> list[str]:
    timings, examples = evidence.timings, evidence.examples
    sources = [] if examples and learner is not None and not timings else ["the cost model"]
    sources += [f"{len(timings.table)} timings"] if timings else []
    return sources + ([f"{len(examples.cases)} mappings"] if examples else [])


def _any_cases(
    kernel: Kernel, effort: float, generator: np.random.Generator, with_rules: bool = True
) -> TreeCases:
    scale = float(np.clip(effort, 0.05, 4))
    spaces = training_spaces(kernel, int(_MACHINES * scale), generator, with_rules)
    return random_cases(spaces, int(_CASES * scale), generator)


def _own_cases(
    evidence: Evidence, count: int, generator: np.random.Generator, provenance: dict[str, Any]
) -> TreeCases | None:
    """On the machines that the user timed or named."""
    kernel = evidence.kernel
    if evidence.timings:
        cases, provenance["calibration"] = calibrated_cases(evidence.timings, count, generator)
        return cases
    spaces = [
        MappingSpace(kernel, machine, random_variant(kernel, generator))
        for machine in evidence.machines
        for _ in range(16)
    ]
    return random_cases(spaces, count, generator) if spaces else None


def bundled_model(kernel: Kernel) -> Model | None:
    """That of a built-in kernel, whatever rules have been added to it."""
    name, plain = kernel.name, kernel.without_rules()
    is_built_in = name in BUILTIN_KERNELS and plain == load_kernel(name)
    return Model.load(name) if is_built_in else None


def _fit_learner(
    evidence: Evidence,
    learner: Any,
    own: TreeCases | None,
    generator: np.random.Generator,
    effort: float,
    provenance: dict[str, Any],
) -> Model:
    """Plain regression, on the examples or else on the optimiser's answers."""
    groups = [evidence.examples] if evidence.examples else []
    if own or not groups:
        count = max(int(_LABELLED_CASES * effort), 100)
        # So few cases would not teach random rules as well.
        cases = own or _any_cases(evidence.kernel, effort, generator, with_rules=False)
        cases = cases.take(slice(count))
        groups.append(Examples(cases, optimised(cases, cases.hand_rule(), provenance["seed"], 800)))
    features = PAPER_FEATURES if wants_raw_features(learner) else TREE_FEATURES
    rows = [group.cases.examples(features, group.mappings) for group in groups]
    inputs, labels = (np.vstack(part).astype(np.float64) for part in zip(*rows, strict=True))
    name = learner_name(learner)
    estimator = make_learner(learner, provenance["seed"])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            estimator.fit(inputs, labels)
    except ValueError as error:
        raise SeqtuneError(f"{name} cannot be fitted to {len(inputs)} rows: {error}") from error
    trained = sum((group.cases for group in groups[1:]), groups[0].cases)
    return package(estimator, features, trained, provenance | {"learner": name})
