"""A small ReLU network that follows any gradient, which MLPRegressor cannot.

The loss stays with the caller: `forward` gives the outputs, and `descend` takes the loss's gradient
by them.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, TensorProto, helper, numpy_helper

Floats = NDArray[np.float32]
Layers = list[tuple[Floats, Floats]]  # weights and biases


class _Descent:
    """Adam for one matrix, in the eigenbases of its gradients' two covariances (SOAP)."""

    _REFRESH = 25  # steps between updates of the bases

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._mean, self._square = np.zeros((2, *shape), np.float32)
        self._covariances = [1e-6 * np.eye(side, dtype=np.float32) for side in shape]
        self._bases = [np.eye(side, dtype=np.float32) for side in shape]
        self._steps = 0

    def direction(self, gradient: Floats) -> Floats:
        gradient += 1e-12  # keeps a dead unit's averages out of the slow, subnormal floats
        if self._steps % 2 == 0:
            for covariance, side in zip(self._covariances, (gradient, gradient.T), strict=True):
                covariance += 0.02 * (side @ side.T + 1e-9 - covariance)
        if self._steps % self._REFRESH == 0:
            self._refresh()
        self._steps += 1
        left, right = self._bases
        turned = left.T @ gradient @ right
        self._mean += 0.07 * (turned - self._mean)
        self._square += 0.01 * (turned * turned + 1e-8 - self._square)
        unbias = (1 - 0.99**self._steps) ** 0.5 / (1 - 0.93**self._steps)
        return left @ (unbias * self._mean / np.sqrt(self._square)) @ right.T

    def _refresh(self) -> None:
        bases = [np.linalg.eigh(covariance)[1] for covariance in self._covariances]
        left, right = (new.T @ old for new, old in zip(bases, self._bases, strict=True))
        self._mean = left @ self._mean @ right.T
        self._square = np.square(left) @ self._square @ np.square(right).T
        self._bases = bases


class Network:
    """Trains on standardised inputs, and hands out layers that take them raw."""

    def __init__(self, layers: Layers, centre: Floats, scale: Floats) -> None:
        """`layers` take (inputs - centre) * scale. A scale of 0 hides that input."""
        self.centre, self.scale = centre, scale.astype(np.float32)
        self._layers = [np.vstack(layer).astype(np.float32) for layer in layers]  # biases last
        self._descents = [_Descent(layer.shape) for layer in self._layers]
        self._activations: list[Floats] = []

    @classmethod
    def fresh(
        cls,
        inputs: Floats,
        labels: Floats,
        hidden: tuple[int, ...],
        visible: NDArray[np.bool_],
        generator: np.random.Generator,
    ) -> "Network":
        """As wide as `labels`, and starting near their mean. It ignores inputs not `visible`."""
        layers = []
        for fan_in, fan_out in pairwise((inputs.shape[1], *hidden, labels.shape[1])):
            weights = generator.normal(0, np.sqrt(2 / fan_in), (fan_in, fan_out))
            layers.append((weights.astype(np.float32), np.zeros(fan_out, np.float32)))
        layers[-1] = (layers[-1][0] / np.float32(4), labels.mean(axis=0))
        return cls(layers, inputs.mean(axis=0), visible / np.maximum(inputs.std(axis=0), 0.5))

    @classmethod
    def from_raw(cls, layers: Layers, inputs: Floats) -> "Network":
        """The inverse of `raw_layers`, standardised for these inputs."""
        centre, scale = inputs.mean(axis=0), 1 / np.maximum(inputs.std(axis=0), 0.5)
        (weights, biases), *rest = layers
        return cls([(weights / scale[:, None], biases + centre @ weights), *rest], centre, scale)

    def raw_layers(self) -> Layers:
        (weights, biases), *rest = ((layer[:-1], layer[-1]) for layer in self._layers)
        weights = weights * self.scale[:, None]
        return [(weights, biases - self.centre @ weights), *rest]

    def forward(self, inputs: Floats) -> Floats:
        values, self._activations = (inputs - self.centre) * self.scale, []
        for layer in self._layers:
            self._activations.append(np.maximum(values, 0) if self._activations else values)
            values = self._activations[-1] @ layer[:-1] + layer[-1]
        return values

    def descend(
        self,
        gradient: Floats,
        rate: float,
        decay: float = 0,
        sparsity: tuple[float, float] = (0, 0),
    ) -> None:
        """One step, given the loss's gradient by the last `forward`'s outputs.

        `decay` shrinks the weights. `sparsity` is an L1 penalty on each of the two hidden layers:
        the library skips their zeros.
        """
        for index, layer in reversed(list(enumerate(self._layers))):
            below = self._activations[index]
            slope = np.vstack([below.T @ gradient, gradient.sum(axis=0)])
            if index:
                gradient = (gradient @ layer[:-1].T + sparsity[index - 1]) * (below > 0)
            layer -= rate * (self._descents[index].direction(slope) + decay * layer)

    def graph(self) -> GraphProto:
        """For the library to run between steps; skl2onnx would take far too long."""
        nodes, tensors, layers = [], [], self.raw_layers()
        for index, (weights, biases) in enumerate(layers):
            x, w, b, product, total = (f"{name}{index}" for name in ("x", "w", "b", "p", "t"))
            tensors += [numpy_helper.from_array(weights, w), numpy_helper.from_array(biases, b)]
            nodes.append(helper.make_node("MatMul", [x, w], [product]))
            nodes.append(helper.make_node("Add", [product, b], [total]))
            nodes.append(helper.make_node("Relu", [total], [f"x{index + 1}"]))
        ends = [("x0", len(self.centre)), (total, len(layers[-1][1]))]
        first, last = (helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, w]) for n, w in ends)
        return helper.make_graph(nodes[:-1], "draft", [first], [last], tensors)
