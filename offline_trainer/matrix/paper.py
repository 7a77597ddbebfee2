"""The method of Cammarota, Aghababaie Beni, Nicolau and Veidenbaum, on log times.

Π predicts a cell from the other programs' times on its system, and Σ from its program's times on
the other systems. Both use scikit-learn's default settings, since the paper gives none.
"""

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVR

from offline_trainer.matrix.default.factors import additive_fit

_MOST_SVR_ROWS = 5000  # its cost grows faster than the square of this


def predict(
    logs: np.ndarray, program: int, systems: np.ndarray, random: np.random.Generator
) -> dict[str, np.ndarray]:
    """Each variant's log times for one program on `systems`, whose cells in `logs` are NaN."""
    known = np.flatnonzero(~np.isnan(logs[:, program]))
    target = logs[known, program]
    others = np.delete(_dense(logs), program, axis=1)
    seen, unseen = others[known], others[systems]
    some = np.sort(random.permutation(len(known))[:_MOST_SVR_ROWS])

    answers = {
        "pi_lm": LinearRegression().fit(seen, target).predict(unseen),
        "sigma_lm": LinearRegression().fit(seen.T, unseen.T).predict(target[None])[0],
        "pi_svr": SVR().fit(seen[some], target[some]).predict(unseen),
        "sigma_svr": _sigma_svr(seen.T, unseen.T, target),
    }
    for learner in ("lm", "svr"):
        answers[f"pi_sigma_{learner}"] = (
            answers[f"pi_{learner}"] + answers[f"sigma_{learner}"]
        ) / 2
    return answers | {"random": random.choice(target, len(systems))}


def _dense(logs: np.ndarray) -> np.ndarray:
    """The paper assumes that the other programs have no holes. Ours get the additive fit."""
    rows, columns = additive_fit(logs)
    return np.where(np.isnan(logs), rows[:, None] + columns, logs)


def _sigma_svr(signatures: np.ndarray, targets: np.ndarray, signature: np.ndarray) -> np.ndarray:
    """One SVR for each column of `targets`. They share their inputs, and so their kernel."""
    gamma = 1 / (signatures.shape[1] * signatures.var() or 1)
    kernel = rbf_kernel(signatures, gamma=gamma)
    row = rbf_kernel(signature[None], signatures, gamma=gamma)
    with config_context(skip_parameter_validation=True, assume_finite=True):
        fits = (SVR(kernel="precomputed").fit(kernel, target) for target in targets.T)
        return np.array([fit.predict(row)[0] for fit in fits])
