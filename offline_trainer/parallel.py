"""Independent jobs through joblib: on this machine's cores, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config

from offline_trainer.feedback import progress
from runtime_plugin import SeqtuneError

Job = TypeVar("Job")
Result = TypeVar("Result")

_on_cluster = ContextVar("on_cluster", default=False)


def run_jobs(
    work: Callable[[Job], Result], jobs: Sequence[Job], description: str, threads: bool = False
) -> list[Result]:
    """Results in the order of `jobs`. `threads` suits work that releases the interpreter lock.

    `work` and `jobs` must pickle either way, since a cluster may run them.
    """
    prefer = "threads" if threads and not _on_cluster.get() else None
    pool = Parallel(n_jobs=-1, prefer=prefer, return_as="generator")
    with _warnings_kept_sound():
        return list(progress(pool(delayed(work)(job) for job in jobs), description, len(jobs)))


@contextmanager
def _warnings_kept_sound() -> Iterator[None]:
    """scikit-learn empties the process's warning filters for a moment in each forest. On threads
    that can leave them wrong, or make it blame itself for a misuse of `delayed`."""
    with warnings.catch_warnings():
        show = warnings.showwarning

        def unless_spurious(message: Warning | str, *details: Any, **more: Any) -> None:
            if "sklearn.utils.parallel.delayed" not in str(message):
                show(message, *details, **more)

        warnings.showwarning = unless_spurious
        yield


@contextmanager
def scheduled_on(address: str | None) -> Iterator[None]:
    """Inside, jobs run on the Dask scheduler at `address`; with None, on this machine."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise SeqtuneError(
            '--scheduler needs Dask. In seqtune\'s folder, run: pip install ".[dask]"'
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise SeqtuneError(f"no Dask scheduler answers at {address}: {error}") from error
    token = _on_cluster.set(True)
    try:
        with client, parallel_config(backend="dask") as config:
            # If it counts one worker, joblib runs the jobs here, and timings on the wrong machine.
            backend, count = config["backend"], config["backend"].effective_n_jobs
            backend.effective_n_jobs = lambda n_jobs: max(count(n_jobs), 2)
            yield
    finally:
        _on_cluster.reset(token)
