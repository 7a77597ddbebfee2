"""The default learner for trees. A network first imitates the optimiser. It then improves on the
states that it reaches itself, down the gradient of the time that its own mappings lose.

Imitation alone stalls: many mappings are nearly as good as the best, and their mean is not.
"""

import re

import numpy as np
import onnx
from onnx import numpy_helper

from offline_trainer.engine.tree_cases import Floats, TreeCases
from offline_trainer.engine.tree_draft import TREE_FEATURES, Draft
from offline_trainer.feedback import progress
from offline_trainer.kernels import Kernel
from offline_trainer.learn.network import Network
from offline_trainer.learn.tree.labels import optimised
from runtime_plugin import Model

HIDDEN = (128, 64)  # the latency budget

_LABELLED_CASES, _LABEL_EFFORT = 3000, 400
_IMITATION_STEPS = 600
_BATCH, _PAIRS = 128, 4
_RATE, FURTHER_RATE = 5e-3, 1.5e-3
_DECAY = 3  # over the root of the number of steps
_SPARSITY = 1.5e-4, 0.0  # the last layer is narrow, and skips no zeros
_SPREADS = {"block": 0.6, "ways": 0.6, "grain": 0.7}  # of the changes tried, in octaves


def imitate(cases: TreeCases, generator: np.random.Generator, cross_level: bool = True) -> Network:
    """Without `cross_level`, it sees only what the mapping paper's learners see."""
    labelled = cases.take(slice(_LABELLED_CASES))
    best = optimised(labelled, labelled.hand_rule(), _seed(generator), _LABEL_EFFORT)
    inputs, labels = labelled.examples(TREE_FEATURES, best)
    _start_grains(labels, cases.spaces[0].kernel)
    visible = [
        cross_level or not cases.spaces[0].is_cross_level(at) for at in range(inputs.shape[1])
    ]
    network = Network.fresh(inputs, labels, HIDDEN, np.array(visible), generator)
    for step in range(_IMITATION_STEPS):
        rows = generator.integers(len(inputs), size=256)
        _regress(network, inputs[rows], labels[rows], 1e-2 * (1 - step / _IMITATION_STEPS))
    return network


def _start_grains(labels: Floats, kernel: Kernel) -> None:
    """Loops along rows start at a vector's width. No gradient leads there: less gains nothing."""
    rows = {word for array in kernel.arrays for word in re.findall(r"\w+", array.shape[-1])}
    for at, loop in enumerate(kernel.loops):
        labels[:, 2 * len(kernel.loops) + at] = 4 if loop.size in rows else 1


def improve(
    network: Network,
    cases: TreeCases,
    steps: int,
    generator: np.random.Generator,
    rate: float = _RATE,
) -> None:
    space = cases.spaces[0]
    decay = min(_DECAY / np.sqrt(max(steps, 1)), 0.05)
    spread = np.append(np.repeat(list(_SPREADS.values()), len(space.kernel.loops)), 1)
    for step in progress(range(steps), f"Training {space.kernel.name}"):
        done = step / steps
        batch = cases.take(generator.integers(len(cases), size=_BATCH))
        narrowed = (spread * 0.35**done).astype(np.float32)
        draft = Draft(space, network.graph())
        inputs, gradient = draft.explore(batch, _seed(generator), narrowed, _PAIRS)
        network.forward(inputs)
        network.descend(
            gradient, rate * min((step + 1) / 50, 1) * (1 - done), float(decay), _SPARSITY
        )


def follow_examples(
    network: Network,
    inputs: Floats,
    labels: Floats,
    others: TreeCases,
    generator: np.random.Generator,
) -> None:
    """Learns the examples, while holding on to its own answers for the other cases."""
    others = others.take(slice(5000))
    kept = others.examples(TREE_FEATURES, Draft(others.spaces[0], network.graph()).decide(others))[
        0
    ]
    answers, steps = network.forward(kept), 2000
    for step in range(steps):
        new, old = (generator.integers(len(rows), size=128) for rows in (inputs, kept))
        batch, targets = np.vstack([inputs[new], kept[old]]), np.vstack([labels[new], answers[old]])
        _regress(network, batch, targets, 1e-3 * (1 - step / steps))


def network_of(model: Model, cases: TreeCases) -> Network:
    """A model of this learner's, to train further on cases like these."""
    graph = onnx.load_from_string(model.to_bytes()).graph
    tensors = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    arrays = [tensors[node.input[1]] for node in graph.node if node.op_type in ("MatMul", "Add")]
    layers = [(w, b.ravel()) for w, b in zip(arrays[::2], arrays[1::2], strict=True)]
    sample = cases.take(slice(_LABELLED_CASES))
    return Network.from_raw(layers, sample.examples(TREE_FEATURES, sample.hand_rule())[0])


def _regress(network: Network, inputs: Floats, labels: Floats, rate: float) -> None:
    network.descend(np.clip(network.forward(inputs) - labels, -1, 1), rate)


def _seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**62))
