"""A Triton call and its Configs, in a model's terms."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from runtime_plugin._native import lib
from runtime_plugin.adapters.triton.configs import (
    DTYPE,
    RARE_OPTIONS,
    configuration_of,
    dtype_label,
    value_of,
)
from runtime_plugin.adapters.triton.launches import default_arguments, source_text
from runtime_plugin.adapters.triton.operands import matmul_sizes, operand_dtype, operand_layouts
from runtime_plugin.decision import numbers_of
from runtime_plugin.errors import SeqtuneError, did_you_mean
from runtime_plugin.kernel.definition import Kernel
from runtime_plugin.kernel.values import Value
from runtime_plugin.machine import Machine
from runtime_plugin.model import Model
from runtime_plugin.tuner import Tuner

Arguments = Mapping[str, Any]
Names = Mapping[str, str | Callable[[Arguments], Any]]
Groups = dict[tuple[Value, ...], list[Any]]  # Configs, by the model's tunables

MATMUL = "triton_matmul"
# As training names them, when it reads Triton's files.
LEFT_TO_DEFAULT = "default"  # a variant's label for calls that left the argument out
TENSOR_DTYPES = "tensor_dtypes"  # DTYPE's name if the kernel has an argument called dtype
NO_PICK = ("unknown_name", "nothing_fits", "bad_size")  # statuses that are the call's, not ours


class Ranking(NamedTuple):
    configs: list[Any]  # the legal ones, best first
    unknown: list[Any]  # those that the model cannot rank
    learned: bool  # whether the sizes and the machine are within its training
    tuner: Tuner
    sizes: dict[str, Any]
    groups: Groups


class Translation:
    """`names` maps the model's names to the kernel's, or to functions of the call's arguments.
    `variant` fixes variants that would otherwise be read from the call."""

    def __init__(
        self,
        model: Model | str | os.PathLike[str],
        names: Names | None = None,
        variant: Mapping[str, Value] | None = None,
    ) -> None:
        self.model = model if isinstance(model, Model) else Model.load(model)
        if self.model.loops:
            raise SeqtuneError(f"Triton needs a flat kernel, and {self.model.name} is a tree")
        self.kernel = Kernel.from_text(self.model.metadata["seqtune.kernel"])
        self._names, self._fixed = dict(names or {}), dict(variant or {})
        self.kernel.bound_variant(self._fixed)
        own = (*self.model.sizes, *self.model.tunables, *self.model.variants)
        for name in self._names:
            if name not in own:
                raise SeqtuneError(
                    f'names has the key "{name}", but its keys are the model\'s names: '
                    f"{', '.join(own)}.{did_you_mean(name, own)}",
                    "unknown_name",
                )

    def rank(
        self, configs: Iterable[Any], arguments: Arguments, machine: Machine, kernel: Any
    ) -> Ranking:
        """`kernel` is Triton's, or None. Raises with a status in NO_PICK if it ranks none."""
        complete = {**arguments, **default_arguments(kernel), **arguments}  # in the call's order
        sizes = self._sizes(complete)
        variant = self._variant(arguments, kernel, sizes)
        groups = self._groups(configs, complete)
        tuner = self._bind(machine, variant, groups)
        decisions = tuner.top(len(groups), **sizes)
        legal = [tuple(each.tunables.values()) for each in decisions]
        known = dict.fromkeys(filter(self._has_opinion, legal))
        unknown = [row for row in legal if row not in known]
        unknown += [row for row in groups if self._numbers(row) is None]
        if not known:
            raise SeqtuneError("it knows none of the Configs that fit", "unknown_name")
        return Ranking(
            [config for row in known for config in groups[row]],
            [config for row in unknown for config in groups[row]],
            decisions[0].basis == "learned",
            tuner,
            sizes,
            groups,
        )

    def constrains_sizes(self) -> bool:
        """Whether a pick for some sizes may be illegal for others."""
        words = re.findall(r"\w+", " ".join(self.kernel.constraints))
        return not set(self.model.sizes).isdisjoint(words)

    def needs_gpu(self) -> bool:
        return "multiprocessor." in self.kernel.to_text()

    def knows_shared_memory(self) -> bool:
        return bool(self.kernel.tiling) or "multiprocessor.bytes" in "".join(
            self.kernel.constraints
        )

    def _numbers(self, row: Sequence[Value]) -> list[int] | None:
        """None if it has a label that the model lacks."""
        try:
            return numbers_of(dict(zip(self.model.tunables, row, strict=True)), self.model._layout)
        except SeqtuneError:
            return None

    def _has_opinion(self, row: Sequence[Value]) -> bool:
        """A tiling ranks all its values. Any other model ranks only what it was trained on."""
        if self.kernel.tiling:
            pairs = zip(self.model.tunables, row, strict=True)
            return all(value in self.kernel.values[name] for name, value in pairs)
        return not lib.sq_model_never_timed(self.model._handle, self._numbers(row))

    def _sizes(self, arguments: Arguments) -> dict[str, Any]:
        sizes = self._computed(self.model.sizes, arguments) | self._find(
            self.model.sizes, arguments
        )
        if self.model.name == MATMUL and len(sizes) < len(self.model.sizes):
            shapes = matmul_sizes(arguments)
            sizes = {name: shapes[name] for name in shapes if name not in self._names} | sizes
        for name in self.model.sizes:
            if name not in sizes:
                raise SeqtuneError(
                    f'the model has the size "{name}", but the call has no such argument. '
                    f"{self._advice(name, arguments)}",
                    "unknown_name",
                )
        return {name: sizes[name] for name in self.model.sizes}

    def _variant(self, arguments: Arguments, kernel: Any, sizes: Arguments) -> dict[str, Value]:
        """What neither the call nor the kernel gives takes the variant's default."""
        choices = self.kernel.variants
        unsaid = [name for name in choices if LEFT_TO_DEFAULT not in choices[name]]
        is_matmul = self.model.name == MATMUL and sizes.keys() >= {"n", "k"}
        layouts = operand_layouts(arguments, sizes["n"], sizes["k"]) if is_matmul else {}
        variant: dict[str, Any] = {name: layouts[name] for name in layouts if name in choices}
        variant |= self._find(unsaid, default_arguments(kernel)) | self._find(choices, arguments)
        variant |= self._computed(choices, arguments)
        name = TENSOR_DTYPES if TENSOR_DTYPES in choices else DTYPE
        dtypes = [str(each.dtype) for each in arguments.values() if hasattr(each, "dtype")]
        if name in choices and name not in self._names:
            if self.kernel.tiling:
                variant |= operand_dtype(arguments, choices[name], source_text(kernel))
            elif dtypes:
                variant[name] = dtype_label(dtypes)
        return {name: value_of(value) for name, value in variant.items()} | self._fixed

    def _groups(self, configs: Iterable[Any], arguments: Arguments) -> Groups:
        """Configs that the model cannot tell apart share a group: first those with the fewest rare
        options, and then in the caller's order."""
        tunables = self.model.tunables
        # A Config may leave a tunable to the call. Triton's files then give it as "None".
        unsaid = [name for name in tunables if "None" not in self.kernel.values.get(name, ())]
        given = self._find(unsaid, arguments)
        pairs = [(configuration_of(vars(config)), config) for config in configs]
        pairs.sort(key=lambda pair: len(RARE_OPTIONS.items() - pair[0].items()))
        groups: Groups = {}
        for configuration, config in pairs:
            found = given | self._find(tunables, configuration)
            found |= self._computed(tunables, {**arguments, **configuration})
            row = tuple(value_of(found.get(name)) for name in tunables)
            groups.setdefault(row, []).append(config)
        return groups

    def _bind(
        self,
        machine: Machine,
        variant: Mapping[str, Value],
        rows: Iterable[Sequence[Value]],
    ) -> Tuner:
        allow = [dict(zip(self.model.tunables, row, strict=True)) for row in rows]
        try:
            return self.model.bind(machine, variant, allow)
        except SeqtuneError as error:
            for name in self.model.tunables:
                if error.status == "unknown_name" and all(row[name] == "None" for row in allow):
                    message = f'no Config sets the tunable "{name}". {self._advice(name, ())}'
                    raise SeqtuneError(message, error.status) from None
            raise

    def _find(self, names: Iterable[str], given: Arguments) -> dict[str, Any]:
        found = {}
        for name in names:
            theirs = self._names.get(name, name)
            if isinstance(theirs, str) and (spelled := _spelling(theirs, given)):
                found[name] = given[spelled]
        return found

    def _computed(self, names: Collection[str], given: Arguments) -> dict[str, Any]:
        functions = self._names.items()
        return {name: each(given) for name, each in functions if name in names and callable(each)}

    def _advice(self, name: str, known: Iterable[str]) -> str:
        theirs = self._names.get(name, name)
        if theirs != name:
            return f'names says that it is "{theirs}".{did_you_mean(theirs, known)}'
        return (
            f'Give the kernel\'s name for it in names={{"{name}": ...}}.{did_you_mean(name, known)}'
        )


def _spelling(name: str, given: Arguments) -> str | None:
    """The model may say m where the kernel says M, or BLOCK_M for BLOCK_SIZE_M."""
    if name in given:
        return name
    words = _words(name)
    return min((each for each in given if _words(each) == words), key=len, default=None)


def _words(name: str) -> set[str]:
    return set(name.lower().split("_")) - {"size"}
