"""The configurations that a decorated function may be given, and tuners that keep to them."""

import inspect
import itertools
import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from runtime_plugin.adapters.declared import declared_kernel, values_in
from runtime_plugin.adapters.functions.constraints import as_texts, equality, refuse_fractions
from runtime_plugin.adapters.functions.identity import Clock, name_of
from runtime_plugin.adapters.functions.values import by_label, label_among
from runtime_plugin.constrained import constrained
from runtime_plugin.decision import Decision
from runtime_plugin.errors import SeqtuneError, did_you_mean
from runtime_plugin.kernel.definition import Kernel
from runtime_plugin.kernel.literals import NO_LITERAL, literal_of, literals_for, value_of
from runtime_plugin.kernel.values import Value
from runtime_plugin.machine import Machine
from runtime_plugin.model import Model
from runtime_plugin.tuner import Tuner

MAX_LISTED = 100_000  # configurations that a model is told to keep to; each is a dict at bind
_FORMS = "a dict of values, a list of configurations or a kernel file"

Labels = Mapping[str, Value]


class Space:
    def __init__(
        self,
        tunables: Any,
        model: Model | str | os.PathLike[str] | None,
        constraints: str | Iterable[str],
        timer: Clock,
    ) -> None:
        if model is not None and not isinstance(model, Model):
            model = Model.load(model)
        self.model: Model | None = model  # trained, or a kernel file's
        self.constraints = as_texts(constraints)
        self.values: dict[str, dict[Value, Any]] = {}  # by tunable and label
        self._listed: list[dict[str, Value]] | None = None
        self._default: dict[str, Value] = {}
        self._variants: dict[str, tuple[Value, ...]] = {}
        self._is_models_own = tunables is None  # which may know more integers than it lists
        if isinstance(tunables, str | os.PathLike):
            declared = Model.declare(tunables)
            self.model = model or declared
            self._take_kernel(declared)
        elif isinstance(tunables, Mapping):
            self._take_values(tunables, timer)
        elif isinstance(tunables, Iterable):
            self._take_configurations(list(tunables), timer)
        elif tunables is None and model:
            self._take_kernel(model)
        else:
            raise SeqtuneError(
                f"autotune needs {_FORMS}, or a model; it was given {tunables!r:.80}"
            )
        self.names = frozenset(self._default)
        if not self.names:
            raise SeqtuneError(f"autotune has nothing to tune: give {_FORMS}")
        if model and tunables is not None:
            self._restrict(model)
        if self.model:
            kernel = _kernel_of(self.model)
            added = [each for each in self.constraints if each not in kernel.constraints]
            labels = [label for name in kernel.labelled for label in self.values.get(name, ())]
            self.model = constrained(self.model, added, labels)
            self.constraints, self._variants = (*kernel.constraints, *added), kernel.variants
        else:  # so that a name which no kernel may have is refused now
            declared_kernel("function", (), self.values, {}, self._default)
        for each in self.constraints:
            refuse_fractions(each, self.values)

    def check_against(self, function: Callable[..., Any]) -> None:
        name = name_of(function)
        lazy = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
        if any(test(function) for test in lazy):
            raise SeqtuneError(f"{name} returns before it does its work, so it cannot be timed")
        parameters = inspect.signature(function).parameters
        open_ended = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        for tunable in self._default:
            if tunable not in parameters and not open_ended:
                hint = did_you_mean(tunable, parameters)
                raise SeqtuneError(f'{name} has no argument "{tunable}".{hint}', "unknown_name")
        self._prefer({key: each.default for key, each in parameters.items()})

    def objects(self) -> list[Any]:
        """The values that are more than their labels say, such as functions."""
        values = (value for each in self.values.values() for value in each.values())
        return [value for value in values if literal_of(value) == NO_LITERAL]

    def declare(self, name: str, sizes: Iterable[str], variant: Labels) -> Model:
        """A model with no training, and with every constraint."""
        variants = {key: values[0] for key, values in self._variants.items()} | dict(variant)
        values = {key: [*self.values.get(key, ()), label] for key, label in self._default.items()}
        kernel = declared_kernel(name, sizes, values, variants, self._default)
        literals = literals_for(self.values)
        return Model.declare(replace(kernel, constraints=self.constraints, literals=literals))

    def bind(self, model: Model, machine: Machine, variant: Labels, passed: Labels) -> Tuner:
        for name, known in zip(model.tunables, model._layout[2], strict=True):
            for label in self.values[name]:  # `allow` would pass over it, and so never try it
                if label not in known if known else isinstance(label, str):
                    message = f'the model of {model.name} has no "{label}" for {name}'
                    raise SeqtuneError(message, "unknown_name")
        demands = [equality(name, label) for name, label in passed.items()]
        return constrained(model, demands).bind(machine, variant, self._listed)

    def labels_of(self, passed: Mapping[str, Any]) -> dict[str, Value]:
        labels = {}
        for name, value in sorted(passed.items()):
            known = self.values.get(name, {})
            label = label_among(known, value)
            integers = self._is_models_own and all(type(each) is int for each in (value, *known))
            if label is None and not integers:
                raise SeqtuneError(
                    f"nothing fits: the call passes {name}={value!r:.80}, and the values of {name} "
                    f"are {list(known.values())!r:.200}",
                    "nothing_fits",
                )
            labels[name] = value if label is None else label
        return labels

    def keywords(self, decision: Decision) -> dict[str, Any]:
        return {name: self.value(name, label) for name, label in decision.tunables.items()}

    def value(self, name: str, label: Value) -> Any:
        known = self.values.get(name, {})
        return known[label] if label in known else value_of(label)

    def _take_values(self, values: Mapping[str, Any], timer: Clock) -> None:
        for name, given in values.items():
            if isinstance(given, str | bytes) or not isinstance(given, Iterable):
                raise SeqtuneError(f"the values of {name} must be a list, not {given!r:.80}")
            self.values[name] = by_label(given, timer)
            if not self.values[name]:
                raise SeqtuneError(f"{name} needs at least one value")
        self._default = {name: next(iter(labels)) for name, labels in self.values.items()}

    def _take_configurations(self, rows: list[Any], timer: Clock) -> None:
        for at, row in enumerate(rows):
            if not isinstance(row, Mapping) or row.keys() != rows[0].keys():
                raise SeqtuneError(
                    f"configuration {at} is {row!r:.80}; each must be a dict with the same names"
                )
        if rows:
            self._take_values(values_in(rows), timer)
            self._listed = [self.labels_of(row) for row in rows]

    def _take_kernel(self, model: Model) -> None:
        if model.loops:
            raise SeqtuneError(f"autotune needs a flat kernel, and {model.name} is a tree")
        kernel = _kernel_of(model)
        for name, labels in kernel.values.items():
            literals = {label: kernel.literals.get((name, label)) for label in labels}
            if NO_LITERAL in literals.values():
                raise SeqtuneError(
                    f"the model of {model.name} has only the names of {name}'s values: "
                    f"{', '.join(map(str, labels)):.200}. Give autotune the values too."
                )
            self.values[name] = {label: value_of(label, literals[label]) for label in labels}
        self.constraints = (*kernel.constraints, *self.constraints)
        firsts = {name: labels[0] for name, labels in kernel.values.items()}
        self._default = kernel.default or firsts
        if len(self._default) < len(kernel.tunables):  # a format-1 model lists no values
            sizes = dict.fromkeys(model.sizes, 1)
            self._default = model.bind(Machine.host()).decide(**sizes).tunables
        for name, label in self._default.items():
            self.values.setdefault(name, {}).setdefault(label, value_of(label))

    def _restrict(self, model: Model) -> None:
        """A model picks only among the values that it is given here."""
        if set(model.tunables) != self.names or model.loops:
            raise SeqtuneError(
                f"the model of {model.name} sets {', '.join(model.tunables)}, "
                f"but the tunables here are {', '.join(self._default)}"
            )
        if self._listed:
            return
        count = math.prod(map(len, self.values.values()))
        if count > MAX_LISTED:
            raise SeqtuneError(
                f"these values give {count:,} configurations, and a model can be kept to at most "
                f"{MAX_LISTED:,}. Leave the values out to use all of the model's."
            )
        rows = itertools.product(*self.values.values())
        self._listed = [dict(zip(self.values, row, strict=True)) for row in rows]

    def _prefer(self, defaults: Mapping[str, Any]) -> None:
        """The function's own defaults come first, if they are among the configurations."""
        default = dict(self._default)
        for name in self.names & defaults.keys():
            if (label := label_among(self.values[name], defaults[name])) is not None:
                default[name] = label
        if self._listed is None or default in self._listed:
            self._default = default


def _kernel_of(model: Model) -> Kernel:
    return Kernel.from_text(model.metadata["seqtune.kernel"])
