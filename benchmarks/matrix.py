"""The similarity figures of docs/results.md: matrix.py [validate] [holes] [predictor] [scale]

Reads $SEQTUNE_DATA/matrices. Each finished result is kept in build/benchmarks/matrix/, so a run
that is stopped goes on where it was. Delete that folder to measure again.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import offline_trainer
from runtime_plugin.files import write_atomically

KEPT = Path(__file__).resolve().parent.parent / "build" / "benchmarks" / "matrix"
MATRICES = Path(os.environ.get("SEQTUNE_DATA", "data")) / "matrices"
PAPER_COLUMNS = ["pi_lm", "pi_sigma_lm", "pi_svr", "pi_sigma_svr", "random", "default"]


def kept(name, measure):
    path = KEPT / f"{name}.json"
    if not path.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(measure()))
    return json.loads(path.read_text())


def seqtune(*arguments):
    """Runs a command on one core. Gives its output, its CPU seconds and its peak memory."""
    command = [sys.executable, "-m", "offline_trainer", "matrix", *map(str, arguments)]
    one_core = os.environ | {"LOKY_MAX_CPU_COUNT": "1", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=one_core) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    seconds = usage.ru_utime + usage.ru_stime
    return {"output": output, "seconds": seconds, "megabytes": usage.ru_maxrss / 1024}


def show(title, table, digits=4):
    print(f"\n{title}\n{table.to_string(float_format=lambda x: f'{x:.{digits}f}')}", flush=True)


def distinct(name):
    return pd.read_csv(MATRICES / f"{name}.csv", index_col=0).drop_duplicates()


def accuracy(truth, seconds, low, high):
    inside = (low <= truth) & (truth <= high)
    return {"mae": float(np.abs(np.log(seconds / truth)).mean()), "coverage": float(inside.mean())}


def validate():
    summary = {}
    for path in sorted(MATRICES.glob("*.csv"), key=lambda path: ("2006" not in path.stem, path)):
        run = kept(path.stem, lambda path=path: seqtune("validate", path, "--format", "json"))
        answer = json.loads(run["output"])
        scores = pd.DataFrame(answer["results"]).set_index(["k", "method"])
        for measure in ("mae", "epsilon", "epsilon_overall"):
            show(f"{path.stem}: {measure}", scores[measure].unstack()[PAPER_COLUMNS])
        mae = scores.mae.unstack()
        papers = mae.drop(columns=["random", "default"])
        summary[path.stem] = {
            "duplicates": len(answer["duplicates"]),
            "best variant": papers.iloc[-1].idxmin(),
            "its MAE": papers.iloc[-1].min(),
            "default": mae.default.iloc[-1],
            "ratio": mae.default.iloc[-1] / papers.iloc[-1].min(),
            "worst ratio of any k": (mae.default / papers.min(axis=1)).max(),
            "coverage": scores.coverage.mean(),
            "CPU seconds": round(run["seconds"]),
        }
    show("At k = 6", pd.DataFrame.from_dict(summary, orient="index"))


def with_holes(name, share):
    """`complete`, with holes in every program at once. Each system keeps a time."""
    full = distinct(name)
    draws = np.random.default_rng(0).random(full.shape)
    hidden = (draws < share) & (draws < draws.max(axis=1, keepdims=True))
    filled = offline_trainer.complete(full.mask(hidden), intervals=True)
    return accuracy(full.to_numpy()[hidden], filled.seconds, filled.low, filled.high)


def holes():
    results = {
        share: kept(f"holes-{share}", lambda share=share: with_holes("spec_cint2006", share))
        for share in (0.05, 0.5)
    }
    show("complete on spec_cint2006, by the share of holes", pd.DataFrame(results).T)


def ask(predict, signature, count, random):
    """Rows of truth, seconds, low and high, for the cells that `predict` is not given."""
    known = signature.iloc[random.permutation(len(signature))[:count]]
    answers = predict(known.to_dict())
    return [(time, *answers[name][:3]) for name, time in signature.drop(known.index).items()]


def exported(name):
    """The library's errors on systems and programs that the predictor was not trained on."""
    full, random = distinct(name), np.random.default_rng(0)
    systems, programs = full.shape
    rows = {}
    unseen = full.sample(frac=0.1, random_state=0)
    predictor = offline_trainer.train_predictor(full.drop(unseen.index))
    for count in (1, 2, 4, 8, programs - 1):
        rows[f"new system, {count} known"] = [
            row
            for _, signature in unseen.iterrows()
            for _ in range(10)
            for row in ask(predictor.new_system, signature, count, random)
        ]
    for program, signature in full.iloc[:, ::2].items():
        predictor = offline_trainer.train_predictor(full.drop(columns=program))
        for count, repeats in ((1, 10), (4, 10), (16, 5), (64, 3), (256, 1), (systems - 1, 40)):
            for _ in range(repeats):
                found = ask(predictor.new_program, signature, count, random)
                rows.setdefault(f"new program, {count} known", []).extend(found)
    return {label: accuracy(*np.transpose(cells)) for label, cells in rows.items()}


def predictor():
    results = kept("predictor", lambda: exported("spec_cint2006"))
    show("The exported predictor on spec_cint2006", pd.DataFrame(results).T)


def at_scale(systems):
    """Real systems, each given a random speed and noise. Four programs have holes."""
    random = np.random.default_rng(0)
    table = distinct("spec_cfp2006").sample(systems, replace=True, random_state=0)
    table *= np.exp(random.normal(0, 0.05, (systems, 1)) + random.normal(0, 0.01, table.shape))
    table.index = pd.Index([f"system {number}" for number in range(systems)], name="system")
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        times = Path(folder, "times.csv")
        hidden = (random.random(table.shape) < 0.05) & (np.arange(table.shape[1]) % 5 == 0)
        table.mask(hidden).to_csv(times, float_format="%.6g")
        for command, output in (
            ("complete", "out.csv"),
            ("train", "out.onnx"),
            ("plot", "out.png"),
        ):
            run = seqtune(command, times, "-o", Path(folder, output))
            results[f"{command}: CPU seconds"] = run["seconds"]
            results[f"{command}: peak MB"] = run["megabytes"]
    return results


def scale():
    results = {n: kept(f"scale-{n}", lambda n=n: at_scale(n)) for n in (4_000, 40_000)}
    show("17 programs, by the number of systems", pd.DataFrame(results), digits=0)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (validate, holes, predictor, scale)}
    if not MATRICES.is_dir() or not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
