"""The decorator's constraints, as text. The library evaluates them, on integers and labels."""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from runtime_plugin.errors import SeqtuneError
from runtime_plugin.kernel.fields import one_line
from runtime_plugin.kernel.values import Value

_LABEL = r"""(?:'[^']*'|"[^"]*")"""
_TEST_OF_A_LABEL = re.compile(rf"\w+ ?[=!]= ?{_LABEL}|{_LABEL} ?[=!]= ?\w+")


def as_texts(constraints: Any) -> tuple[str, ...]:
    is_many = isinstance(constraints, Iterable) and not isinstance(constraints, str)
    texts = list(constraints) if is_many else [constraints]
    for each in texts:
        if not isinstance(each, str):
            raise SeqtuneError(
                f'a constraint is {each!r:.80}; it must be text, such as "n % tile == 0"'
            )
    return tuple(map(one_line, texts))


def names_in(*constraints: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", re.sub(_LABEL, " ", " ".join(constraints))))


def equality(name: str, label: Value) -> str:
    quote = "" if isinstance(label, int) else "'" if '"' in label else '"'
    return f"{name} == {quote}{label}{quote}"


def refuse_fractions(constraint: str, values: Mapping[str, Mapping[Value, Any]]) -> None:
    """To the library a float is a label, so `tolerance < 1` would hold for 2.5."""
    for name in names_in(_TEST_OF_A_LABEL.sub(" ", constraint)) & values.keys():
        for label, value in values[name].items():
            is_tested = f"'{label}'" in constraint or f'"{label}"' in constraint
            if isinstance(label, str) and isinstance(value, Real) and not is_tested:
                raise SeqtuneError(
                    f'constraint "{constraint}": it computes with integers, and {name} may be '
                    f"{label}. Test for that by name, as in {name} != '{label}'."
                )
