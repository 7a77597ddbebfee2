"""Tunables' values: the user's objects, and the integers and labels that stand for them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from runtime_plugin.adapters.declared import label_of
from runtime_plugin.adapters.functions.identity import Clock, fingerprint
from runtime_plugin.kernel.values import Value


def by_label(values: Iterable[Any], timer: Clock) -> dict[Value, Any]:
    """Values with one label, such as two lambdas, are told apart by what they are, not by order."""
    namesakes: defaultdict[Value, list[Any]] = defaultdict(list)
    distinct = []
    for value in values:
        name = label_of(value)
        if not any(same(value, each) for each in namesakes[name]):
            namesakes[name].append(value)
            distinct.append((name, value))
    labelled: dict[Value, Any] = {}
    for name, value in distinct:
        is_plain = len(namesakes[name]) == 1 or same(name, value)
        label = name if is_plain else f"{name} #{fingerprint(value, timer)}"
        while label in labelled:
            label = f"{label}+"
        labelled[label] = value
    return labelled


def label_among(labelled: dict[Value, Any], value: Any) -> Value | None:
    """That of the same value, or else of an equal one, such as 16 for NumPy's 16."""
    if type(value) in (int, str) and value in labelled and same(labelled[value], value):
        return value
    for test in same, _equal:
        for label, each in labelled.items():
            if test(each, value):
                return label
    return None


def same(one: Any, other: Any) -> bool:
    return one is other or (type(one) is type(other) and _equal(one, other))


def _equal(one: Any, other: Any) -> bool:
    try:
        result = one == other
        return not getattr(result, "shape", ()) and bool(result)
    except (ValueError, RuntimeError):  # arrays, or tuples of them
        return False
