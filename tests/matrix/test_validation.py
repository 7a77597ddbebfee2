import json

import numpy as np
import pytest
from matrix.samples import families
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR

from offline_trainer import complete, validate_matrix
from offline_trainer.matrix import paper, validation


def test_the_papers_models_are_the_plain_ones():
    logs = np.log(families(14, 5).to_numpy())
    hidden, known = np.array([3, 8]), np.delete(np.arange(14), [3, 8])
    visible = logs.copy()
    visible[hidden, 0] = np.nan
    answers = paper.predict(visible, 0, hidden, np.random.default_rng(0))
    for name, learner in (("lm", LinearRegression), ("svr", SVR)):
        pi = learner().fit(logs[known, 1:], logs[known, 0]).predict(logs[hidden, 1:])
        sigma = [
            learner().fit(logs[known, 1:].T, logs[system, 1:]).predict([logs[known, 0]])[0]
            for system in hidden
        ]
        assert answers[f"pi_{name}"] == pytest.approx(pi)
        assert answers[f"sigma_{name}"] == pytest.approx(sigma, abs=1e-3)
        assert answers[f"pi_sigma_{name}"] == pytest.approx((pi + sigma) / 2, abs=1e-3)
    assert set(answers["random"]) <= set(logs[known, 0])


@pytest.mark.parametrize("shape", [(10, 4), (90, 5), (5, 12)])
def test_a_hidden_cell_reaches_no_fit_weight_or_interval(shape):
    logs = np.log(families(*shape).to_numpy())
    logs[0, 2] = np.nan
    fold = validation.Fold(program=1, systems=np.array([0, 3]), ks=(2,), number=0)
    changed = logs.copy()
    changed[fold.systems, 1] += [5, -5]
    before, after = (validation.predict_hidden(each, 0, fold) for each in (logs, changed))
    assert (before[0] == after[0]).all()
    assert (before[1] == after[1]).all()
    changed[2, 1] += 1  # a visible cell does
    assert (validation.predict_hidden(changed, 0, fold)[1] != before[1]).all()


def test_complete_gives_what_validate_scores():
    table = families(40, 4)
    fold = validation.Fold(program=2, systems=np.array([5, 6, 30]), ks=(3,), number=0)
    predictions, margins = validation.predict_hidden(np.log(table.to_numpy()), 0, fold)
    table.iloc[fold.systems, 2] = np.nan
    filled = complete(table, intervals=True)
    assert filled.seconds.to_numpy() == pytest.approx(np.exp(predictions[:, -1]), rel=1e-5)
    assert filled.high.to_numpy() == pytest.approx(np.exp(predictions[:, -1] + margins), rel=1e-5)


def test_the_measures_on_a_case_worked_by_hand():
    truth = np.log([10, 12, 11, 50.0])
    # The first method swaps the hidden pair; the second thinks that both are slow.
    predicted = np.log([[12, 20], [10, 30.0]])
    outcome = validation.Outcome(truth, np.array([0, 1]), predicted, np.array([0.8, 0.8]))
    first, second = outcome.score(2, 1, np.random.default_rng(0))[0]
    assert first[:3] == pytest.approx([np.log(1.2), 0.2, 0.2])
    assert second == pytest.approx([np.log(2 * 2.5) / 2, 0, 0.1, 0.5])


def test_scores_are_times_turned_over():
    table = families(40, 3)
    times = validate_matrix(table, repetitions=3)
    scores = validate_matrix(1 / table, repetitions=3, higher_is_better=True)
    for method in ("pi_lm", "random"):
        expected = times.xs(method, level="method").iloc[:, :3].to_numpy()
        assert scores.xs(method, level="method").iloc[:, :3].to_numpy() == pytest.approx(expected)
    assert (times.loc[1].epsilon == 0).all()
    assert times.mae.xs("random", level="method").mean() > 2 * times.mae[:, "default"].mean()


def test_the_command_reports_duplicates_and_prints_the_papers_layout(seqtune, write):
    table = families(5, 3)
    table.loc["copy"] = table.loc["s2"]
    path = write(table.to_csv())
    outcome = seqtune("matrix", "validate", path, "-R", 3, "--format", "json")
    answer = json.loads(outcome.out)
    assert answer["duplicates"] == {"copy": "s2"}
    assert 'left out 1 duplicate system, such as "copy"' in outcome.err
    assert {row["k"] for row in answer["results"]} == {1, 2, 3}  # two of five stay known
    without = validate_matrix(table.drop("copy"), repetitions=3)
    assert [row["mae"] for row in answer["results"]] == pytest.approx(list(without.mae))
    header = seqtune("matrix", "validate", path, "-R", 1).out.splitlines()[1]
    assert " ".join(header.split()) == "k Π LM (Π,Σ) LM Π SVR (Π,Σ) SVR RND Default"
