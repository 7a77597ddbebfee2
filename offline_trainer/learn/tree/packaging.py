"""From a fitted regressor to a tree kernel's model file."""

from typing import Any

import numpy as np

from offline_trainer.engine.tree_cases import TreeCases
from offline_trainer.engine.tree_draft import Draft
from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.learn.export import (
    as_model,
    check_engines,
    export_graph,
    pack_floats,
    runs_natively,
)
from offline_trainer.learn.sampling.machines import with_other_speeds
from runtime_plugin import Model


def package(estimator: Any, features: str, cases: TreeCases, provenance: dict[str, Any]) -> Model:
    """`cases` are those it was trained on: they give its range, and rows to check engines on."""
    space, sample = cases.spaces[0], cases.take(slice(500))
    rows = sample.examples(features, sample.hand_rule())[0][:500]
    proto = export_graph(estimator, rows.shape[1])
    check_engines(estimator, proto, rows)
    payoffs = np.zeros(space.move_classes)
    if runs_natively(proto):
        payoffs = Draft(space, proto.graph, features).payoffs(_misdescribed(cases))
    facts = np.array([each.facts() for each in set(cases.spaces)])
    ends = [np.stack([table.min(axis=0), table.max(axis=0)], 1) for table in (cases.sizes, facts)]
    metadata = {
        "seqtune.kernel": space.kernel.to_text(),
        "seqtune.features": features,
        "seqtune.tree.range": pack_floats(np.concatenate(ends)),
        "seqtune.tree.payoffs": pack_floats(payoffs),
    }
    return as_model(proto, metadata, provenance)


def _misdescribed(cases: TreeCases) -> TreeCases:
    """A search earns its keep where the machine's speeds are not what the model assumed."""
    generator, spaces = np.random.default_rng(0), []
    sample = cases.take(generator.integers(len(cases), size=min(max(len(cases) // 20, 200), 8000)))
    for space in sample.spaces:
        actual = with_other_speeds(space.actual, generator, 1.5)
        spaces.append(
            MappingSpace(
                space.kernel, space.machine, space.variant, actual, space.factors, space.limits
            )
        )
    return TreeCases(spaces, sample.sizes)
