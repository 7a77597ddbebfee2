"""What a call's arguments say: its sizes, and the tunables that it passes."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from runtime_plugin.errors import SeqtuneError, did_you_mean

Describe = Callable[..., Mapping[str, Any]]
Parameters = Mapping[str, inspect.Parameter]


class Arguments:
    """`describe` gives the sizes of a call that passes no tunable."""

    def __init__(
        self,
        function: Callable[..., Any],
        sizes: Describe | Sequence[str],
        tunables: frozenset[str],
    ) -> None:
        parameters = inspect.signature(function).parameters
        self.tunables = tunables
        self._positional = [key for key, each in parameters.items() if _has_place(each)]
        places = [at for at, name in enumerate(self._positional) if name in tunables]
        self.first_tunable_place = min(places, default=sys.maxsize)
        for name in tunables & parameters.keys():
            if parameters[name].kind is inspect.Parameter.POSITIONAL_ONLY:
                raise SeqtuneError(f"{name} is positional-only, and a tunable is given by name")
        own = {name: each for name, each in parameters.items() if name not in tunables}
        self.describe = _sizes_function(sizes, own)

    def split(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Sequence[Any], Mapping[str, Any], dict[str, Any]]:
        """The call without its tunables, and those."""
        if len(args) <= self.first_tunable_place and self.tunables.isdisjoint(kwargs):
            return args, kwargs, {}
        placed = dict(zip(self._positional, args, strict=False))
        passed = {
            key: each for key, each in (placed | dict(kwargs)).items() if key in self.tunables
        }
        rest = [each for key, each in placed.items() if key not in passed]
        named = {key: each for key, each in kwargs.items() if key not in passed}
        return [*rest, *args[len(placed) :]], named, passed


def _sizes_function(sizes: Describe | Sequence[str], own: Parameters) -> Describe:
    """`sizes` may take only some arguments, by their names; or the first few, under any names."""
    if isinstance(sizes, Mapping):
        raise SeqtuneError('sizes must be a function, such as lambda a: {"n": len(a)}, or names')
    if not callable(sizes):
        names = [sizes] if isinstance(sizes, str) else list(sizes)
        return _reader(names, names, own)
    wanted = inspect.signature(sizes).parameters
    if _shape(wanted) == _shape(own) or any(map(_is_starred, wanted.values())):
        return sizes
    names = [name for name, each in wanted.items() if name in own or each.default is each.empty]
    by_place = not own.keys() >= set(names) and len(names) <= len(own)
    sources = list(own)[: len(names)] if by_place else names
    read = _reader(names, sources, own)
    places = [_place(name, own) for name in sources]
    in_order = list(wanted)[: len(names)] == names and all(_has_place(wanted[at]) for at in names)
    first = min(places, default=0)
    is_slice = in_order and places == list(range(first, first + len(places)))
    end = first + len(places) if is_slice else sys.maxsize

    def describe(*args: Any, **kwargs: Any) -> Mapping[str, Any]:
        return sizes(*args[first:end]) if end <= len(args) else sizes(**read(*args, **kwargs))

    return describe


def _reader(keys: Sequence[str], names: Sequence[str], parameters: Parameters) -> Describe:
    """It gives the arguments called `names`, under `keys`."""
    places = []
    for key, name in zip(keys, names, strict=True):
        if name not in parameters:
            raise SeqtuneError(
                f'sizes names "{name}", but the function\'s arguments are '
                f"{', '.join(parameters) or 'none'}.{did_you_mean(name, parameters)}",
                "unknown_name",
            )
        places.append((key, _place(name, parameters), name, parameters[name].default))

    def read(*args: Any, **kwargs: Any) -> dict[str, Any]:
        found = {}
        for key, place, name, default in places:  # a comprehension would cost a call
            found[key] = args[place] if place < len(args) else kwargs.get(name, default)
        return found

    return read


def _place(name: str, parameters: Parameters) -> int:
    is_positional = parameters[name].kind < inspect.Parameter.KEYWORD_ONLY
    return list(parameters).index(name) if is_positional else sys.maxsize


def _shape(parameters: Parameters) -> list[tuple[Any, ...]]:
    return [(each.name, each.kind, id(each.default)) for each in parameters.values()]


def _has_place(parameter: inspect.Parameter) -> bool:
    return parameter.kind <= parameter.POSITIONAL_OR_KEYWORD


def _is_starred(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
