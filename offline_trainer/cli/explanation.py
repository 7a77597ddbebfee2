"""Why a decision is what it is, in sentences."""

from collections.abc import Iterator, Mapping

from runtime_plugin import Decision, Tuner

_BASES = {
    "learned": "The sizes and the machine are within what the model was trained on.",
    "extrapolated": "The sizes or the machine lie outside what the model was trained on.",
    "fallback": "No trained model covers this case, so this is the hand rule or a safe choice.",
    "estimated": "No trained model covers this case, so the tiling's estimates chose.",
}


def explain(tuner: Tuner, decision: Decision, sizes: Mapping[str, int]) -> Iterator[str]:
    yield _BASES[decision.basis]
    if decision.levels:
        from offline_trainer.cli.tree_explanation import explain_tree

        yield from explain_tree(tuner, decision, sizes)
    else:
        yield from _explain_flat(tuner, decision, sizes)


def _explain_flat(tuner: Tuner, decision: Decision, sizes: Mapping[str, int]) -> Iterator[str]:
    from offline_trainer.engine.constraints import explain_constraints
    from offline_trainer.kernels import kernel_of

    kernel = kernel_of(tuner.model)
    if kernel.tiling:
        from offline_trainer.cli.tiling_explanation import explain_tiling

        yield from explain_tiling(kernel, tuner, decision, sizes)
    lines = [f"  {line}" for line in explain_constraints(tuner, decision, sizes)]
    yield from lines or ([] if kernel.tiling else ["The kernel has no constraints."])
