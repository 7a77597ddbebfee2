"""Write the C source of the cffi binding: generate_binding.py OUTPUT.c HEADER..."""

import re
import sys
from pathlib import Path

from cffi import FFI


def declarations(header: Path) -> str:
    """The header less what cffi cannot read: every directive but the integer constants."""
    text = header.read_text().replace("\\\n", "")  # a macro may span lines
    text = re.sub(r"(?ms)^#ifdef __cplusplus$.*?^#endif$", "", text)
    text = re.sub(r"(?m)^#(?!define \w+ -?\d+\b).*$", "", text)
    return text.replace("SEQTUNE_API ", "")


def main(output: str, *paths: str) -> None:
    headers = [Path(path) for path in paths]
    ffi = FFI()
    for header in headers:
        ffi.cdef(declarations(header))
    ffi.cdef('extern "Python" int run_in_python(void *, const float *, size_t, float *, size_t);')
    includes = "".join(f'#include "{header.name}"\n' for header in headers)
    ffi.set_source("runtime_plugin._native", includes)
    ffi.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
