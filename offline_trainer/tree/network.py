"""A small ReLU network that can follow any gradient, which MLPRegressor cannot."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, TensorProto, helper, numpy_helper
from sklearn.neural_network import MLPRegressor

from offline_trainer.tree.cases import Floats

Layers = list[tuple[Floats, Floats]]  # weights and biases


class Network:
    """Trains on standardised inputs, and hands out layers that take them raw."""

    def __init__(self, layers: Layers, centre: Floats, scale: Floats) -> None:
        """`layers` take (inputs - centre) * scale. A scale of 0 hides that input."""
        self.centre, self.scale = centre, scale
        self._parameters = [np.array(array, np.float32) for layer in layers for array in layer]
        self._means = [np.zeros_like(array) for array in self._parameters]
        self._squares = [np.zeros_like(array) for array in self._parameters]
        self._steps = 0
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
        layers = []
        for fan_in, fan_out in pairwise((inputs.shape[1], *hidden, labels.shape[1])):
            weights = generator.normal(0, np.sqrt(2 / fan_in), (fan_in, fan_out))
            layers.append((weights.astype(np.float32), np.zeros(fan_out, np.float32)))
        layers[-1] = (layers[-1][0] / 4, labels.mean(axis=0))
        return cls(layers, inputs.mean(axis=0), visible / np.maximum(inputs.std(axis=0), 0.5))

    @classmethod
    def from_raw(cls, layers: Layers, inputs: Floats) -> "Network":
        """The inverse of `raw_layers`, standardised for these inputs."""
        centre, scale = inputs.mean(axis=0), 1 / np.maximum(inputs.std(axis=0), 0.5)
        (weights, biases), *rest = layers
        return cls([(weights / scale[:, None], biases + centre @ weights), *rest], centre, scale)

    def raw_layers(self) -> Layers:
        (weights, biases), *rest = zip(self._parameters[::2], self._parameters[1::2], strict=True)
        weights = weights * self.scale[:, None]
        return [(weights, biases - self.centre @ weights), *rest]

    def forward(self, inputs: Floats) -> Floats:
        self._activations = [(inputs - self.centre) * self.scale]
        for weights, biases in zip(self._parameters[:-2:2], self._parameters[1:-2:2], strict=True):
            values = self._activations[-1] @ weights
            values += biases
            self._activations.append(np.maximum(values, 0, out=values))
        return self._activations[-1] @ self._parameters[-2] + self._parameters[-1]

    def descend(self, gradient: Floats, rate: float, sparsity: float = 0) -> None:
        """One step of Adam, given the loss's gradient by the last `forward`'s outputs.

        `sparsity` is an L1 penalty on the first hidden layer: the library skips its zeros.
        """
        self._steps += 1
        for index in reversed(range(len(self._activations))):
            below = self._activations[index]
            by_weights, by_biases = below.T @ gradient, gradient.sum(axis=0)
            if index:
                gradient = gradient @ self._parameters[2 * index].T
                if index == 1:
                    gradient += sparsity
                gradient *= below > 0
            self._update(2 * index, by_weights, rate)
            self._update(2 * index + 1, by_biases, rate)

    def _update(self, index: int, gradient: Floats, rate: float) -> None:
        mean, square = self._means[index], self._squares[index]
        mean += 0.1 * (gradient - mean)
        square += 0.005 * (gradient * gradient + 1e-12 - square)
        rate *= (1 - 0.995**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        self._parameters[index] -= rate * mean / np.sqrt(square)

    def graph(self) -> GraphProto:
        """For the library to walk with between steps; skl2onnx would take a hundred times longer."""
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

    def estimator(self) -> Any:
        """A fitted MLPRegressor that computes the same."""
        weights, biases = map(list, zip(*self.raw_layers(), strict=True))
        estimator = MLPRegressor(hidden_layer_sizes=[len(layer) for layer in biases[:-1]])
        estimator.coefs_, estimator.intercepts_ = weights, biases
        estimator.n_features_in_, estimator.n_outputs_ = len(self.centre), len(biases[-1])
        estimator.n_layers_, estimator.out_activation_ = len(weights) + 1, "identity"
        return estimator
