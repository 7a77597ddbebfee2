"""How many timings Kernel Tuner needs to reach what seqtune's search reaches with 16.

Both replay the same recorded timings. seqtune has trained on the set's other machines; Kernel Tuner
starts cold, with its default settings. Each run is kept in --keep, so a second call resumes.
"""

import argparse
import contextlib
import io
import json
import os
import random
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from constraint import FunctionConstraint
from kernel_tuner import tune_kernel

import offline_trainer
from offline_trainer.cli.common import print_table
from offline_trainer.kernels import load_kernel
from runtime_plugin.files import write_atomically

SETS = ("gemm_gpu", "conv2d_gpu", "conv2d_gpu_mixed")
BUDGETS = {"random_sample": 2000, "genetic_algorithm": 2000, "bayes_opt": 220}


def write_cache(path, table, values):
    entries = {}
    for row in table.to_dict("records"):
        entry = {name: row[name] for name in values}
        key = ",".join(map(str, entry.values()))
        failed = {"__error__": "RuntimeFailedConfig"}
        entries[key] = entry | ({"time": row["time_ms"]} if row["status"] == "ok" else failed)
    header = {"device_name": "recorded", "kernel_name": "kernel", "objective": "time"}
    space = {"tune_params_keys": list(values), "tune_params": values}
    path.write_text(json.dumps({**header, **space, "cache": entries}, indent=0))


def shares_found(table, tunables, strategy, seed):
    """The share of the optimum after each timing. A configuration asked for twice counts once."""
    values = {name: sorted(table[name].unique().tolist()) for name in tunables}
    recorded = frozenset(table[tunables].itertuples(index=False, name=None))
    random.seed(seed)
    np.random.seed(seed)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        write_cache(Path(folder, "cache.json"), table, values)
        results, _ = tune_kernel(
            "kernel",
            "void kernel() {}",
            1,
            [],
            values,
            lang="C",
            restrictions=[FunctionConstraint(lambda *each: each in recorded)],
            cache=f"{folder}/cache.json",
            simulation_mode=True,
            strategy=strategy,
            strategy_options={"max_fevals": BUDGETS[strategy]},
            quiet=True,
        )
    ran = table.time_ms[table.status == "ok"]
    times = {
        tuple(each[name] for name in tunables): ran.max() if "__error__" in each else each["time"]
        for each in results
        if each and tuple(each[name] for name in tunables) in recorded
    }
    return (ran.min() / np.minimum.accumulate(list(times.values()))).round(5).tolist()


def kept(path, compute):
    if not path.exists():
        write_atomically(path, json.dumps(compute()))
    return json.loads(path.read_text())


def mean_curve(folder, strategy, repeats, keep):
    """Over machines and repeats. A strategy that stops early stays at its best."""
    tunables, curves = list(load_kernel(folder / "kernel.toml").tunables), []
    for machine, table in pd.read_csv(folder / "timings.csv.gz").groupby("machine"):
        for seed in range(repeats):
            path = keep / f"{folder.name}.{machine}.{strategy}.{seed}.json"
            curve = kept(path, partial(shares_found, table, tunables, strategy, seed))
            curves.append((curve + curve[-1:] * BUDGETS[strategy])[: BUDGETS[strategy]])
    return np.exp(np.log(curves).mean(axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="of random and genetic")
    parser.add_argument("--bayesian-repeats", type=int, default=1)
    parser.add_argument("--keep", type=Path, default=Path("build/versus_kernel_tuner"))
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    data, rows = Path(os.environ["SEQTUNE_DATA"]), []
    for name in SETS:
        folder, needs = data / "timings" / name, []
        files = (folder / "kernel.toml", folder / "timings.csv.gz", data / "machines")
        target = offline_trainer.evaluate(*files).overall.search_16
        for strategy in BUDGETS:
            repeats = options.bayesian_repeats if strategy == "bayes_opt" else options.repeats
            if not repeats:
                needs.append("not run")
                continue
            curve = mean_curve(folder, strategy, repeats, options.keep)
            reached = np.flatnonzero(curve >= target)
            needs.append(reached[0] + 1 if len(reached) else f"{curve[-1]:.3f} after {len(curve)}")
        rows.append([name, f"{target:.3f}", *needs])
    print_table(["Set", "seqtune, 16 timings", *BUDGETS], rows)


if __name__ == "__main__":
    main()
