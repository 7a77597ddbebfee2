"""Hand-built graphs that cover every operator, attribute and vector routine."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

LEARNING = {"Scaler", "ArrayFeatureExtractor", "LinearRegressor", "SVMRegressor"}
LEARNING |= {"TreeEnsembleRegressor"}


class Builder:
    """`add` takes names and arrays as inputs, and returns the name of the node's output."""

    def __init__(self, inputs):
        self.inputs, self.nodes, self.constants = inputs, [], []
        self.random = np.random.default_rng(inputs)

    def floats(self, *shape):
        return self.random.normal(size=shape).astype(np.float32)

    def name(self, operand):
        if isinstance(operand, str):
            return operand
        values = np.asarray(operand)
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        self.constants.append(numpy_helper.from_array(values, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, operator, *operands, **attributes):
        attributes.setdefault("domain", "ai.onnx.ml" if operator in LEARNING else "")
        inputs, output = list(map(self.name, operands)), f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def layer(self, rows, inputs, outputs):
        product = self.add("MatMul", rows, self.floats(inputs, outputs) / np.sqrt(inputs))
        return self.add("Add", product, self.floats(outputs))

    def model(self, outputs):
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", width])]
            for name, width in (("x", self.inputs), (self.nodes[-1].output[0], outputs))
        ]
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
        graph = helper.make_graph(self.nodes, "case", *ends, self.constants)
        return helper.make_model(graph, ir_version=8, opset_imports=opsets)


def built(inputs, outputs, write):
    builder = Builder(inputs)
    write(builder)
    return builder.model(outputs)


def single(operator, *constants, inputs=19, outputs=19, **attributes):
    return built(inputs, outputs, lambda b: b.add(operator, "x", *constants, **attributes))


def mlp(*widths, activation="Relu"):
    builder, rows = Builder(widths[0]), "x"
    for at in range(len(widths) - 1):
        rows = builder.layer(builder.add(activation, rows) if at else rows, *widths[at : at + 2])
    return builder.model(widths[-1])


def trees(count=1, targets=1, mode="BRANCH_LEQ", **changes):
    """Trees over four features, whose nodes are not listed in the order of their numbers."""
    random = np.random.default_rng(count)
    leaves = [(tree, leaf) for tree in range(count) for leaf in (1, 3, 4) for _ in range(targets)]
    attributes = {
        "n_targets": targets,
        "nodes_treeids": np.repeat(range(count), 5).tolist(),
        "nodes_nodeids": [0, 2, 1, 4, 3] * count,
        "nodes_modes": [mode, mode, "LEAF", "LEAF", "LEAF"] * count,
        "nodes_truenodeids": [1, 3, 0, 0, 0] * count,
        "nodes_falsenodeids": [2, 4, 0, 0, 0] * count,
        "nodes_featureids": random.integers(4, size=5 * count).tolist(),
        "nodes_values": random.choice([-1.0, 0.0, 1.0], 5 * count).tolist(),
        "nodes_missing_value_tracks_true": [0, 1, 0, 0, 0] * count,
        "target_treeids": [tree for tree, _ in leaves],
        "target_nodeids": [leaf for _, leaf in leaves],
        "target_ids": list(range(targets)) * 3 * count,
        "target_weights": random.normal(size=len(leaves)).tolist(),
    }
    return single("TreeEnsembleRegressor", inputs=4, outputs=targets, **attributes | changes)


def svm(kernel, supports=21, **changes):
    random = np.random.default_rng(0)
    attributes = {
        "kernel_type": kernel,
        "kernel_params": [0.1, 0.5, 3.0],
        "n_supports": supports,
        "coefficients": random.normal(size=supports or 5).tolist(),
        "support_vectors": random.normal(size=5 * supports).tolist() or None,
        "rho": [0.25],
    }
    return single("SVMRegressor", inputs=5, outputs=1, **attributes | changes)


def scaler_then_layer(b, offset):
    shifted = b.add("Add", "x", [offset])
    b.layer(b.add("Scaler", shifted, offset=offset + b.floats(9), scale=b.floats(9)), 9, 5)


def rescaled_layer(b, outputs):
    last = b.layer(b.add("Relu", b.layer("x", 9, 40)), 40, outputs)
    once = b.add("Sub", b.add("Mul", b.floats(outputs), last), [0.5])
    b.add("Relu", b.add("Mul", once, b.floats(1, outputs)))


def shared_layer(b, readers_first):
    """Nothing may be folded into a layer that has two readers, under whatever names."""
    layer = b.layer("x", 9, 20)
    other = b.add("Tanh", layer) if readers_first else b.add("Identity", layer)
    b.add("Sub", b.add("Relu", b.add("Add", b.add("Identity", layer), [1.0])), other)


def after_relu(b):
    b.add(
        "Sub", [1.0], b.add("Add", b.add("Mul", b.add("Relu", b.layer("x", 9, 20)), [-2.0]), [1.0])
    )


def many_parts(b):
    b.add("Concat", *[b.add("Gather", "x", [at % 9], axis=1) for at in range(1000)], axis=-1)


ROW = np.linspace(-2, 2.5, 19)
CASES = {
    **{f"layer of {n}": mlp(7, n) for n in (1, 16, 17, 48, 64, 80, 96, 100, 128, 129, 300)},
    **{f"sparse layer of {n}": mlp(5, 70, n) for n in (13, 17, 48, 64, 80, 96, 100, 129)},
    **{f"narrow layer of {n}": mlp(5, 33, n) for n in (1, 5, 8, 10, 12)},
    "narrow layer in the middle": mlp(64, 128, 8, 64, 64, 40),
    "widest layers": mlp(3, 1024, 17, 1000, 20, 900, 20, 800, 20, 1024),
    **{f"{name} layers": mlp(6, 40, 40, 3, activation=name) for name in ("Tanh", "Sigmoid")},
    **{name: single(name) for name in ("Relu", "Sigmoid", "Tanh", "Exp", "Log", "Sqrt", "Sum")},
    **{name: single(name, ROW) for name in ("Add", "Sub", "Mul", "Div", "Min", "Max")},
    "Div of a constant": built(19, 19, lambda b: b.add("Div", ROW, "x")),
    "Sum of three": single("Sum", "x", 2.0),
    "Clip": single("Clip", -0.5, 0.25),
    "Clip above": single("Clip", "", 0.25),
    "Identity": single("Identity"),
    "Cast": single("Cast", to=TensorProto.FLOAT),
    "Reshape": single("Reshape", [0, -1]),
    "Flatten": built(6, 6, lambda b: b.add("Flatten", b.add("Reshape", "x", [-1, 1, 6]))),
    "Concat": built(6, 12, lambda b: b.add("Concat", b.add("Exp", "x"), "x", axis=1)),
    "Concat of many": built(9, 1000, many_parts),
    "Gather": single("Gather", [3, -1, 3], axis=1, outputs=3),
    "ArrayFeatureExtractor": single("ArrayFeatureExtractor", [18, 0], outputs=2),
    "Gemm": single(
        "Gemm", np.outer([1, -2], ROW), [1.0, 2], outputs=2, transB=1, alpha=0.5, beta=3.0
    ),
    "Gemm with no bias": single("Gemm", np.outer(ROW, [1, -2]), outputs=2),
    "LinearRegressor": single(
        "LinearRegressor", outputs=2, targets=2, coefficients=[*ROW, *ROW**2], intercepts=[1.0, 2.0]
    ),
    "Scaler": single("Scaler", offset=[0.5], scale=[3.0]),
    "Scaler folded": built(9, 5, lambda b: scaler_then_layer(b, 1.0)),
    "Scaler too far out to fold": built(9, 5, lambda b: scaler_then_layer(b, 1e6)),
    **{f"rescaled layer of {n}": built(9, n, lambda b, n=n: rescaled_layer(b, n)) for n in (5, 20)},
    "layer read earlier": built(9, 20, lambda b: shared_layer(b, True)),
    "layer read later": built(9, 20, lambda b: shared_layer(b, False)),
    "arithmetic after Relu": built(9, 20, after_relu),
    "rows split apart": built(9, 9, lambda b: b.add("Mul", "x", b.layer("x", 9, 9))),
    **{f"SVM {kernel}": svm(kernel) for kernel in ("LINEAR", "POLY", "RBF", "SIGMOID")},
    "SVM with no supports": svm("LINEAR", supports=0),
    **{f"trees {m}": trees(9, mode=f"BRANCH_{m}") for m in ("LEQ", "LT", "GTE", "GT")},
    "trees of many targets": trees(17, 20, base_values=[0.5] * 20),
    "trees averaged": trees(3, 2, aggregate_function="AVERAGE", base_values=[1.0, 2.0]),
}


def rows_for(proto):
    """Half of them are whole numbers, which lie on the trees' thresholds."""
    width = proto.graph.input[0].type.tensor_type.shape.dim[1].dim_value
    rows = np.random.default_rng(1).normal(size=(24, width)).astype(np.float32)
    rows[::2] = rows[::2].round()
    return rows
