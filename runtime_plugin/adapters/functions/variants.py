"""A decorated function's variants: each value of what is no size has an Autotuner of its own."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from runtime_plugin.adapters.declared import kernel_name, label_of
from runtime_plugin.adapters.functions.constraints import names_in
from runtime_plugin.adapters.functions.identity import default_version, name_of
from runtime_plugin.adapters.functions.options import Options
from runtime_plugin.adapters.functions.space import Labels, Space
from runtime_plugin.adapters.functions.variant import Variant, Warn
from runtime_plugin.autotuner import Autotuner
from runtime_plugin.autotuner.journal import Journal, read_head, read_owners
from runtime_plugin.errors import SeqtuneError
from runtime_plugin.kernel.values import Value
from runtime_plugin.machine import Machine
from runtime_plugin.tuner import Tuner

PER_MILLION = "_ppm"  # ends the name of a size that was given as a fraction
LARGEST_SIZE = 2**63 - 1
MAX_VARIANTS = 256  # that one function tunes; about 10 MB
UNTUNED_VARIANTS = 16  # beyond those, that are kept so that a call need not bind a model

Pairs = tuple[tuple[str, Value], ...]
Key = tuple[tuple[str, ...], Pairs, Pairs]  # the sizes' names, the labels, and the passed tunables


class Variants:
    def __init__(
        self,
        function: Callable[..., Any],
        space: Space,
        options: Options,
        warn: Warn,
    ) -> None:
        self._function, self._space, self._options, self._warn = function, space, options, warn
        self._name = name_of(function)
        self._machine = options.machine
        self._version = options.version
        self._tuned: dict[Key, Variant] = {}
        self._untuned = functools.lru_cache(UNTUNED_VARIANTS)(
            lambda *key: Variant(warn, Autotuner(self._bind(*key), 0, []))
        )
        self._constrained = names_in(*space.constraints)
        model = space.model
        self._variants = model.variants if model else ()
        self._fractions = {
            name.removesuffix(PER_MILLION)
            for name in (model.sizes if model else ())
            if name.endswith(PER_MILLION)
        }

    def check_constraints(self, names: Iterable[str]) -> None:
        """With the names of the sizes known, a mistake need not wait for the first call."""
        possible = [each for name in names for each in (name, name + PER_MILLION)]
        if self._space.constraints and not self._space.model:
            self._space.declare(self._name, filter(self._constrained.__contains__, possible), {})

    def find(
        self, described: Mapping[str, Any], passed: Labels
    ) -> tuple[Variant, dict[str, int], bool]:
        """For what `sizes` gave: the variant, its sizes, and whether it is tuned."""
        if not hasattr(described, "items"):
            raise SeqtuneError(f'sizes gave {described!r:.80}, not a dict such as {{"n": 4096}}')
        sizes: dict[str, int] = {}
        labels: dict[str, Value] = {}
        for name, value in described.items():
            if name in self._variants:
                labels[name] = label_of(value)
            elif type(value) is int and abs(value) <= LARGEST_SIZE and name not in self._fractions:
                sizes[name] = value
            elif isinstance(value, Real) and not isinstance(value, bool):
                sizes.update(self._whole_size(name, value))
            elif is_boxed_size(value):
                sizes[name] = int(value)
            else:
                labels[name] = label_of(value)
        key = (tuple(sizes), tuple(labels.items()), tuple(passed.items()))
        if variant := self._tuned.get(key):
            return variant, sizes, True
        if len(self._tuned) < MAX_VARIANTS:
            return self._tuned.setdefault(key, self._open(*key)), sizes, True
        cause = (
            f"it has {MAX_VARIANTS} variants, and {labels!r:.80} is one more. Give sizes instead"
        )
        self._warn(SeqtuneError(cause, "past_limit"), "tunes no more variants")
        return self._untuned(*key), sizes, False

    def without_sizes(self, passed: Labels) -> Variant:
        """For a call whose sizes cannot be had. It raises if a constraint needs them."""
        return self._untuned(None, (), tuple(passed.items()))

    def timings(self) -> list[dict[str, Any]]:
        whole = [each for key, each in self._tuned.copy().items() if not key[2]]
        return [row for each in whole for row in each.autotuner.timings()]

    def reset(self) -> None:
        """Also the variants that only the store knows."""
        for variant in self._tuned.copy().values():
            for each in variant.autotuners:
                each.reset()
        for journal in self._stored():
            key = journal.kernel.sizes, tuple(journal.variant.items()), ()
            if key not in self._tuned:
                self._open(*key).autotuners[-1].reset()

    def _stored(self) -> Iterator[Journal]:
        name = self._space.model.name if self._space.model else kernel_name(self._name)
        for folder in map(Path, self._options.folders()):
            for path in folder.glob(f"{name[:64]}-*.seqtune"):
                for owner in read_owners(path.read_bytes())[0]:
                    journal = read_head(owner.heads[-1], str(path))
                    kernel, version = journal.kernel, str(self._current_version())
                    own = kernel.name == name and set(kernel.tunables) == self._space.names
                    if own and journal.version == version:
                        yield journal

    def _open(self, sizes: tuple[str, ...], labels: Pairs, passed: Pairs) -> Variant:
        options = self._options
        make = functools.partial(
            Autotuner,
            self._bind(sizes, labels, passed),
            0 if len(passed) == len(self._space.names) else options.trials,
            version=self._current_version(),
            recheck=options.recheck,
        )
        if passed:  # its winners are not the function's, so they stay out of the store
            narrowed = make([])
            whole = self._tuned.get((sizes, labels, ())) or self._open(sizes, labels, ())
            narrowed.merge(whole.autotuner.to_bytes())
            return Variant(self._warn, narrowed)
        stored = make(options.store)
        is_archive = options.agree and stored.store
        return Variant(self._warn, *([make([]), stored] if is_archive else [stored]))

    def _bind(self, sizes: tuple[str, ...] | None, labels: Pairs, passed: Pairs) -> Tuner:
        space, variant = self._space, dict(labels)
        self._machine = machine = Machine.load(self._machine or Machine.host())
        if space.model and sizes is not None:
            try:
                if set(sizes) != set(space.model.sizes):
                    raise SeqtuneError(
                        f"sizes gave {', '.join(sizes) or 'none'}, and {space.model.name} takes "
                        f"{', '.join(space.model.sizes) or 'none'}",
                        "unknown_name",
                    )
                return space.bind(space.model, machine, variant, dict(passed))
            except SeqtuneError as error:
                if error.status != "unknown_name":
                    raise
                self._warn(error, "is tuned from its values alone")
        model = space.declare(self._name, sizes or (), variant)
        return space.bind(model, machine, variant, dict(passed))

    def _current_version(self) -> str:
        """Made at the first call, when the function's cells have their values."""
        if self._version is None:
            is_stored = bool(self._options.folders())
            objects, timer = self._space.objects(), self._options.timer
            self._version = default_version(self._function, objects, timer) if is_stored else ""
        return self._version

    def _whole_size(self, name: str, value: Any) -> dict[str, int]:
        if not -math.inf < value < math.inf:
            raise SeqtuneError(f"size {name} is {value}; it must be finite")
        if name in self._constrained:  # so it must not be rounded
            if value != round(value) or abs(value) > LARGEST_SIZE:
                raise SeqtuneError(f"size {name} is {value}; a constraint needs a 64-bit integer")
        elif not (self._space.model or hasattr(value, "__index__")):
            self._fractions.add(name)
        if name in self._fractions:
            name, value = name + PER_MILLION, value * 1_000_000 or 1
        value = max(-LARGEST_SIZE, min(value, LARGEST_SIZE))
        return {name: max(round(value), 1) if value > 0 else round(value)}


def is_boxed_size(value: Any) -> bool:
    """Such as a tensor of one integer, or a size that PyTorch traces."""
    is_boxed = hasattr(type(value), "__index__") and not isinstance(value, Real)
    return is_boxed and isinstance(label_of(value), int)
