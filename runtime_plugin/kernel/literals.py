"""The Python values that a tunable's integers and labels stand for.

Most labels show it: `0.5` is a float, and `None` is None. A kernel keeps a literal for any other,
such as the string "3.9" or the 1 that is True.
"""

import ast
import re
from collections.abc import Mapping
from typing import Any

from runtime_plugin.kernel.values import Value

NO_LITERAL = ""  # of a value that cannot be written as one, such as a function
_FLOAT = re.compile(r"-?(\d+\.\d*|\.\d+)(e[-+]?\d+)?|-?\de[-+]\d\d+")
_WORDS = {"None": None, "True": True, "False": False}


def value_of(label: Value, literal: str | None = None) -> Any:
    if literal in ("inf", "-inf", "nan"):
        return float(literal)
    if literal:
        return _parsed(literal, label)
    if isinstance(label, int):
        return label
    if _FLOAT.fullmatch(label):
        return float(label)
    return _parsed(label, label) if label.startswith(("(", "[", "{")) else _WORDS.get(label, label)


def literal_of(value: Any) -> str:
    if type(value) in (int, float, bool, str, bytes, type(None)):
        return ascii(value)  # with no parse, which can fail among threads before Python 3.11.8
    if type(value) not in (tuple, list, dict):
        return NO_LITERAL
    text = ascii(value)
    return text if ascii(value_of("", text)) == text else NO_LITERAL


def literals_for(values: Mapping[str, Mapping[Value, Any]]) -> dict[tuple[str, Value], str]:
    """From values by tunable and label, the literals of those that their labels do not show."""
    literals = {}
    for name, by_label in values.items():
        for label, value in by_label.items():
            literal, shown = literal_of(value), value_of(label)
            is_number = hasattr(value, "__float__") and isinstance(shown, int | float)
            if literal != ascii(shown) and (literal or not is_number):  # NumPy's are as good
                literals[name, label] = literal
    return literals


def _parsed(text: str, otherwise: Value) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return otherwise
