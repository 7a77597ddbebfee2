"""A kernel's timings, which Autotuners store, and the winners that other keys may take."""

import inspect
import math
import os
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from runtime_plugin.adapters.declared import declare, digest, label_of, values_in
from runtime_plugin.adapters.triton.configs import DTYPE, dtype_label, rows_of, unwrapped
from runtime_plugin.adapters.triton.launches import constexpr_names, jit_function, source_text
from runtime_plugin.adapters.triton.translation import TENSOR_DTYPES
from runtime_plugin.autotuner import Autotuner
from runtime_plugin.decision import Decision
from runtime_plugin.kernel.values import Value
from runtime_plugin.machine import Machine

CLOSE = 1.1  # the largest ratio of sizes that share a winner, as in the Autotuner's cases
ALIGNMENT = 16  # Triton compiles other code for a multiple of this
MAX_TABLES = 256  # of one kernel, at about 40 kB each; a store still has what a dropped one knew
PLACE = "config"  # a tunable for Configs that differ only in what has no name, such as a hook

Sizes = tuple[int, ...]
Row = tuple[Value, ...]


class _Table:
    """The timings of one variant on one machine. Those at one size are all of one call."""

    def __init__(
        self, autotuner: Autotuner, blocks: Collection[int], exact: Collection[str]
    ) -> None:
        """`blocks` are the Configs' own integers, and `exact` the sizes that are compiled in."""
        self.autotuner, self._model = autotuner, autotuner.tuner.model
        self.seconds: dict[Sizes, dict[Row, float]] = {}
        self._exact = [name in exact for name in self._model.sizes]
        powers = range(max([ALIGNMENT, *blocks]).bit_length())
        self._divisors = {*blocks, *(2**power for power in powers)}

    def read_store(self) -> None:
        if self.autotuner.store:
            stored: defaultdict[Sizes, dict[Row, float]] = defaultdict(dict)
            for timing in self.autotuner.timings():
                sizes, row = (
                    tuple(timing[name] for name in names)
                    for names in (self._model.sizes, self._model.tunables)
                )
                stored[sizes][row] = timing["seconds"] or math.inf
            self.seconds = stored | self.seconds

    def winners(self, sizes: Sizes) -> Iterator[Row]:
        """Of these sizes, and then of close ones. Where a Config failed, the winner may be a poor
        one for any other sizes."""
        close = (
            seconds
            for other, seconds in self.seconds.items()
            if all(map(self._is_close, sizes, other, self._exact))
            and max(seconds.values()) < math.inf
        )
        for seconds in [self.seconds[sizes]] if sizes in self.seconds else close:
            yield min(seconds, key=seconds.__getitem__)

    def _is_close(self, one: int, other: int, is_exact: bool) -> bool:
        return one == other or (
            not is_exact
            and max(one, other) <= CLOSE * min(one, other)
            and one.bit_count() > 1
            and other.bit_count() > 1
            and all((one % each == 0) == (other % each == 0) for each in self._divisors)
        )


class Case(NamedTuple):
    table: _Table
    sizes: dict[str, int]
    rows: dict[int, dict[str, Value]]  # by the id of each Config

    def winner(self, configs: Sequence[Any]) -> Any:
        """Of these sizes or of close ones, if it is among `configs`. Otherwise None."""
        by_row = {tuple(self.rows[id(each)].values()): each for each in reversed(configs)}

        def known() -> Any:
            rows = self.table.winners(tuple(self.sizes.values()))
            return next((by_row[row] for row in rows if row in by_row), None)

        if known() is None:
            self.table.read_store()
        return known()

    def record(self, seconds: Mapping[int, float]) -> None:
        """By the id of each Config. Sizes that another process has timed meanwhile are left as
        they are, since its call may have had other work."""
        table, sizes = self.table, tuple(self.sizes.values())
        table.read_store()
        if sizes in table.seconds:
            return
        table.seconds[sizes] = {tuple(self.rows[each].values()): seconds[each] for each in seconds}
        # The winner first, in case the process is killed.
        for config in sorted(seconds, key=seconds.__getitem__):
            decision = Decision.from_row(self.rows[config])
            if seconds[config] < math.inf:
                table.autotuner.record_measured(decision, seconds[config], **self.sizes)
            else:
                table.autotuner.record(decision, None, **self.sizes)


class Winners:
    def __init__(self, store: Any, version: str | None) -> None:
        self._store, self._version = store, version
        self._tables: dict[Hashable, _Table] = {}

    def case(
        self, autotuner: Any, pruned: Sequence[Any], arguments: Mapping[str, Any], machine: Machine
    ) -> Case:
        """`autotuner` is Triton's. Its pruning may have made Configs that it does not list."""
        configs = list({id(each): each for each in (*autotuner.configs, *pruned)}.values())
        rows = _distinct_rows(configs)
        keys = [name for name in autotuner.keys if name in arguments and name not in rows[0]]
        sizes, variant = _read_key(keys, arguments)
        code = _code_version(autotuner.fn) if self._version is None else self._version
        version = f"{code}-{digest(repr(sorted(map(repr, rows_of(autotuner.configs)))))}"
        key = (machine, version, tuple(sizes), tuple(variant.items()), repr(rows))
        if key not in self._tables:
            if len(self._tables) >= MAX_TABLES:
                del self._tables[next(iter(self._tables))]
            model = declare(autotuner.base_fn.__name__, sizes, values_in(rows), variant, rows[0])
            tuner = model.bind(machine, variant, rows)
            values = (value for each in configs for value in each.kwargs.values())
            self._tables[key] = _Table(
                Autotuner(tuner, 0, self._folders(autotuner), version),
                {value for value in values if type(value) is int and value > 0},
                constexpr_names(autotuner.fn),
            )
        by_id = {id(config): row for config, row in zip(configs, rows, strict=True)}
        return Case(self._tables[key], sizes, by_id)

    def timings(self) -> list[dict[str, Any]]:
        return [row for each in list(self._tables.values()) for row in each.autotuner.timings()]

    def forget(self) -> None:
        """All that is in no store."""
        self._tables.clear()

    def _folders(self, autotuner: Any) -> Any:
        is_given = self._store is not None or os.environ.get("SEQTUNE_STORE")
        if is_given or not getattr(autotuner, "cache_results", False):
            return self._store
        from triton import knobs

        return os.path.join(knobs.cache.dir, "seqtune")


def _distinct_rows(configs: Sequence[Any]) -> list[dict[str, Value]]:
    rows = rows_of(configs)
    first: dict[Row, Any] = {}
    pairs = zip(rows, configs, strict=True)
    if all(vars(first.setdefault(tuple(row.values()), each)) == vars(each) for row, each in pairs):
        return rows
    return [row | {PLACE: place} for place, row in enumerate(rows)]


def _read_key(
    keys: Sequence[str], arguments: Mapping[str, Any]
) -> tuple[dict[str, int], dict[str, Value]]:
    """Positive integers are sizes. Flags, names and the tensors' data types are variants."""
    sizes, variant = {}, {}
    for name in keys:
        value = unwrapped(arguments[name])
        if hasattr(value, "data_ptr"):  # its text, or its number, would wait for the GPU
            continue
        label = label_of(value)
        if isinstance(label, int) and 0 < label < 2**63 and not isinstance(value, bool):
            sizes[name] = label
        else:
            variant[name] = label
    if dtypes := [str(each.dtype) for each in arguments.values() if hasattr(each, "dtype")]:
        variant[TENSOR_DTYPES if DTYPE in keys else DTYPE] = dtype_label(dtypes)
    return sizes, variant


def _code_version(kernel: Any) -> str:
    """Triton's own hash covers the functions that the kernel calls."""
    import triton

    jit = jit_function(kernel)
    code = jit.cache_key if hasattr(jit, "cache_key") else sorted(_sources(jit, set()))
    return digest(repr((triton.__version__, code)))


def _sources(jit: Any, seen: set[int]) -> Iterator[str]:
    """Of an interpreted kernel, which has no hash, and of those that it calls."""
    seen.add(id(jit))
    yield source_text(jit)
    named = inspect.getclosurevars(jit.fn)
    for each in (*named.globals.values(), *named.nonlocals.values()):
        if type(each) is type(jit) and id(each) not in seen:
            yield from _sources(each, seen)
