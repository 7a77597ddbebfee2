"""What to train on, and what to score on. No scored shape is ever trained on."""

import numpy as np

SHAPE = ["m", "n", "k"]
CASE = ["machine", "dtype", "a_layout", "b_layout", *SHAPE]


def unseen_shapes(table, seed):
    """The rows of four fifths of the shapes, and those of the others."""
    shape = table.groupby(SHAPE).ngroup().to_numpy()
    held = np.random.default_rng(seed).permutation(shape.max() + 1)[shape] % 5 == 0
    return table[~held], table[held]


def _on(table, gpu):
    return table[table["machine"].str.startswith(gpu)]


def _some_cases(table, count, seed):
    case = table.groupby(CASE).ngroup().to_numpy()
    return table[np.random.default_rng(seed).permutation(case.max() + 1)[case] < count]


def splits(table, seed):
    seen, held = unseen_shapes(table, seed)
    a100 = _on(seen, "A100")
    three = _some_cases(a100, 300, seed).groupby(CASE).sample(3, random_state=seed)
    random = table[table["source"] == "random"]
    real = table[~table.set_index(SHAPE).index.isin(random.set_index(SHAPE).index)]
    return {
        "Every case": (seen, held),
        "The A100, and scored on the H100": (a100, _on(held, "H100")),
        "30 cases": (_some_cases(a100, 30, seed), _on(held, "A100")),
        "300 cases, with 3 random configurations each": (three, _on(held, "A100")),
        "The random shapes, and scored on real models'": (random, real),
    }
