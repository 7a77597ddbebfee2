"""The copy of the C library that came with this package, and `seqtune config`, which serves it."""

import shlex
from argparse import ArgumentParser
from pathlib import Path

from runtime_plugin import _native

# In an editable install, only the built files lie together; the Python files are elsewhere.
SDK = Path(_native.__file__).absolute().parent / "sdk"
SUMMARY = "Print the flags that build a C or C++ program against libseqtune."


def config(arguments: list[str]) -> None:
    """It uses argparse because the runtime is also installed alone, with no click."""
    example = "For example: c++ main.cpp $(seqtune config --cflags --libs)"
    parser = ArgumentParser("seqtune config", description=SUMMARY, epilog=example)
    for flag, meaning in (
        ("--cflags", "print the compiler's flags"),
        ("--libs", "print the linker's flags, with a run path"),
        ("--static", "make --libs name the static library"),
        ("--prefix", "print the folder to put in CMAKE_PREFIX_PATH"),
    ):
        parser.add_argument(flag, action="store_true", help=meaning)
    asked = parser.parse_args(arguments)
    if asked.prefix == (asked.cflags or asked.libs):
        parser.error("give --cflags, --libs or both; or else --prefix alone")
    if not SDK.is_dir():
        parser.error(f"{SDK}: the C library is missing; install again with `pip install .`")
    libraries = SDK / "lib"
    flags = [f"-I{SDK / 'include'}"] if asked.cflags else []
    if asked.libs and asked.static:
        flags += [str(libraries / "libseqtune.a"), "-lm"]
    elif asked.libs:
        flags += [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lseqtune"]
    print(SDK if asked.prefix else shlex.join(flags))
