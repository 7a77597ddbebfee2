"""`python -m seqtune.triton`: runs a script or a module, with `install()`."""

import argparse
import importlib.util
import os
import runpy
import sys
from importlib.machinery import ModuleSpec
from typing import Any

from runtime_plugin.adapters.triton.installation import install


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m seqtune.triton",
        description="Runs a Python program in which seqtune tunes every triton.autotune.",
        epilog="SEQTUNE_TRIALS limits a key's trials, and SEQTUNE_STORE keeps their timings.",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="print no summary at the end")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    parser.add_argument("program", nargs=argparse.PARSER, help="and then its own arguments")
    options = parser.parse_args()
    sys.argv, program = options.program, options.program[0]
    if not (options.is_module or os.path.exists(program)):
        parser.error(f"there is no file {program}")
    if "triton" in sys.modules:
        install(quiet=options.quiet)
    else:
        sys.meta_path.insert(0, _InstallOnImport(options.quiet))
    if options.is_module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        if not sys.flags.safe_path:  # in place of the current folder, as Python has it for a script
            sys.path[0] = os.path.dirname(os.path.realpath(program))
        runpy.run_path(program, run_name="__main__")


class _InstallOnImport:
    """A program may set environment variables that Triton reads when it is imported."""

    def __init__(self, quiet: bool) -> None:
        self._quiet, self._is_searching = quiet, False

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "triton" or self._is_searching:
            return None
        self._is_searching = True
        spec: Any = importlib.util.find_spec(name)
        self._is_searching = False
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_install(module: Any) -> None:
                execute(module)
                install(quiet=self._quiet)

            spec.loader.exec_module = execute_and_install
        return spec
