"""The bytes of an element: as a kernel's file states them, or as its data types imply."""

import json
import re
from collections.abc import Mapping, Sequence

from runtime_plugin.errors import SeqtuneError
from runtime_plugin.kernel.fields import one_line
from runtime_plugin.kernel.values import Value

_USUAL_BYTES = 4
_OF_THE_ELEMENTS = re.compile(r"(d|data_?|element_?)?type|precision", re.IGNORECASE).fullmatch
_WITH_BITS = re.compile(r"(?:b?f(?:loat|p)?|tf|u?i(?:nt)?|u|complex)(4|8|16|32|64|128)(?!\d)")
_C_BYTES = {"half": 2, "float": 4, "double": 8}


def read_element_bytes(given: object, variants: Mapping[str, Sequence[Value]]) -> str:
    """As an expression. A variant of data types outranks a number, but no table or expression."""
    if isinstance(given, str):
        return one_line(given)
    number = _USUAL_BYTES if given is None or isinstance(given, dict) else _positive(given)
    for name in sorted(variants, key=lambda name: not _OF_THE_ELEMENTS(name)):
        texts = [str(value) for value in variants[name]]
        table = given if isinstance(given, dict) else _implied(name, texts, number, given is None)
        if set(table) == set(texts):
            labelled = any(isinstance(value, str) for value in variants[name])
            keys = {t: json.dumps(t, ensure_ascii=False) if labelled else t for t in texts}
            return " + ".join(f"{_positive(table[t])} * ({name} == {keys[t]})" for t in texts)
    if isinstance(given, dict):
        raise SeqtuneError("a table of element_bytes needs an entry for each value of one variant")
    return str(number)


def _implied(name: str, texts: Sequence[str], number: int, is_unstated: bool) -> dict[str, int]:
    """Each value's bytes; or nothing, if the variant is of something else, such as the indices."""
    known = {text: size for text in texts if (size := _bytes_of(text))}
    if known and _OF_THE_ELEMENTS(name):  # elsewhere, "single" and "double" may count buffers
        return {text: 4 if text == "single" else number for text in texts} | known
    return known if is_unstated or number in known.values() else {}


def _bytes_of(label: str) -> int | None:
    """Of "float16", "fp16", "half", "torch.float16" or "float8_e4m3fn"."""
    own = label.lower().rpartition(".")[2]
    bits = _WITH_BITS.match(own)
    return max(1, int(bits[1]) // 8) if bits else _C_BYTES.get(own)


def _positive(count: object) -> int:
    if type(count) is not int or count < 1:
        raise SeqtuneError(f"element_bytes must be a positive integer, not {count!r:.60}")
    return count
