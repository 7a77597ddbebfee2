"""Replays `search_systems` on $SEQTUNE_DATA/matrices, with each program left out in turn.

A search scores its best timed system. The peer times the systems that are best on average. Both
choose among the systems on which the program has a time. With --holes-fail they choose among all,
a hole is a failure, and a search with no success scores as the slowest system.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from offline_trainer.matrix.matrix_reader import read_matrix
from offline_trainer.matrix.objective import read_objective
from offline_trainer.matrix.search import time_systems

BUDGETS = (3, 5, 10)


def left_out(path, holes_fail):
    """For each program: the others' times, its own, and the systems on offer."""
    full = pd.read_csv(path, index_col=0).drop_duplicates()
    for program, truth in full.items():
        others = full.drop(columns=program).dropna(how="all")
        truth = truth[others.index]
        yield others, truth, list(truth.index if holes_fail else truth.dropna().index)


def timed_in_order(others, truth, among, budget, prices=None, deadline=None):
    """The loop of `search_systems`, without the ranking at its end."""
    order = []

    def time_on(system):
        order.append(system)
        return truth[system]

    matrix = read_matrix(others).matrix
    time_systems(matrix, read_objective(matrix, among, prices, deadline), time_on, budget)
    return order


def best_on_average(costs, among):
    return np.log(costs / costs.min()).mean(axis=1)[among].sort_values(kind="stable").index


def log_share(costs, timed):
    return np.log(costs.min() / costs.fillna(costs.max())[timed].min())


def shares(path, holes_fail=False):
    rows = []
    for others, truth, among in left_out(path, holes_fail):
        orders = {
            "search": timed_in_order(others, truth, among, max(BUDGETS)),
            "averages": best_on_average(others, among),
        }
        rows.append(
            {(k, name): log_share(truth, orders[name][:k]) for k in BUDGETS for name in orders}
        )
    return np.exp(pd.DataFrame(rows).mean())


def shares_of_the_cheapest(data, name, holes_fail=False):
    """Five timings, with each program's median time as its deadline. A late run is the dearest."""
    prices = pd.read_csv(data / "prices" / f"{name}.csv", index_col=0).iloc[:, 0]
    rows = []
    for others, truth, among in left_out(data / "matrices" / f"{name}.csv", holes_fail):
        deadline, costs = truth.median(), (truth * prices)[truth.index]
        costs = costs.where(truth <= deadline, costs.max())
        timed = timed_in_order(others, truth, among, 5, prices=prices, deadline=deadline)
        fixed = best_on_average(others.mul(prices[others.index], axis=0), among)[:5]
        rows.append({"search": log_share(costs, timed), "averages": log_share(costs, fixed)})
    return np.exp(pd.DataFrame(rows).mean())


if __name__ == "__main__":
    data, holes_fail = Path(os.environ.get("SEQTUNE_DATA", "data")), "--holes-fail" in sys.argv
    if not (data / "matrices").is_dir() or sys.argv[1:] not in ([], ["--holes-fail"]):
        sys.exit(__doc__)
    paths = sorted((data / "matrices").glob("*.csv"))
    table = pd.DataFrame({path.stem: shares(path, holes_fail) for path in paths}).T
    table.loc["mean"] = table.mean()
    table.columns = pd.MultiIndex.from_tuples(table.columns, names=["timings", None])
    print(f"Replayed: share of the optimum\n{table.round(3)}")
    for path in sorted((data / "prices").glob("*.csv")):
        priced = shares_of_the_cheapest(data, path.stem, holes_fail).round(3)
        print(f"\n{path.stem}, with prices and a deadline\n{priced.to_string()}")
