"""The timed Triton kernels of $SEQTUNE_DATA/programs, as launches and as counts."""

import hashlib
import importlib.util
import os
import pickle
import sys
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import triton
from triton.runtime.cache import get_cache_manager

from runtime_plugin import Machine, estimator
from runtime_plugin.adapters.triton import reader
from runtime_plugin.adapters.triton.estimates import Estimates

SETS = ("attention", "matmul", "rows", "attention_backward")
MATMUL_STRIDE = 12  # of its 3,608 cases, each of which takes 0.1 s to read

machine_at = cache(Machine.load)


@cache
def data():
    """The data set's own module, which says how each timed case was launched."""
    folder = Path(os.environ["SEQTUNE_DATA"]) / "programs"
    sys.path.append(str(folder))  # for its kernels
    spec = importlib.util.spec_from_file_location("timed_programs", folder / "cases.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@cache
def launches(name, stride=MATMUL_STRIDE):
    """Each has a machine's path, kernel, grid, arguments, configs, and the seconds of each."""
    return list(islice(data().cases(name), 0, None, stride if name == "matmul" else 1))


def is_scored(case):
    """Of the matrix products, the table has those of 16 bits."""
    return case.kernel.__name__ != "matmul" or case.arguments["a"].element_size() == 2


def read(case):
    return Estimates(case.kernel, case.configs, case.grid, case.arguments, machine_at(case.machine))


@cache
def counted(name):
    """For each case: its machine, each Config's counts, and each one's seconds, infinite if it
    failed. They stay in Triton's cache until the reader changes."""
    sources = [each.read_text() for each in sorted(Path(reader.__file__).parent.glob("*.py"))]
    fields = estimator.Counts._fields, estimator.Product._fields
    key = repr((name, MATMUL_STRIDE, triton.__version__, sources, fields))
    folder = get_cache_manager(hashlib.sha256(key.encode()).hexdigest())
    if path := folder.get_file("counts.pickle"):
        rows = pickle.loads(Path(path).read_bytes())
    else:
        rows = [(case.machine, read(case).counts, case.seconds) for case in launches(name)]
        folder.put(pickle.dumps(rows), "counts.pickle")
    return [(machine_at(path), counts, seconds) for path, counts, seconds in rows]


def share(seconds, estimates, tried=1):
    """Of the optimum, by the best of the first few. A Config that failed is passed over, as a tuner
    passes over it."""
    ran = np.isfinite(seconds)
    return (
        seconds.min()
        / seconds[ran][np.argsort(np.array(estimates)[ran], kind="stable")[:tried]].min()
    )


def mean_share(shares):
    return float(np.exp(np.mean(np.log(list(shares)))))
