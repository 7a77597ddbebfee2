"""Compiling C, through a cache that any number of processes may share.

Its entries are keyed on the source, the flags, the compiler and the CPU.
"""

import errno
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from runtime_plugin import SeqtuneError
from runtime_plugin.files import write_atomically

_TIME_LIMIT = 600  # seconds for one compile
_CPU_FIELDS = ("model name", "flags", "Features", "CPU part", "isa", "cpu\t")


class CompileError(SeqtuneError):
    """The compiler ran, and refused the source."""


@cache
def template(name: str) -> str:
    return (Path(__file__).parent / "templates" / name).read_text()


def cache_folder() -> Path:
    shared = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("SEQTUNE_CACHE") or Path(shared, "seqtune")).absolute()


def c_compiler() -> tuple[str, ...]:
    """$CC, or else the first of the usual names."""
    named = os.environ.get("CC", "").strip()
    try:
        choices = [shlex.split(named)] if named else [["cc"], ["gcc"], ["clang"]]
    except ValueError as error:
        raise SeqtuneError(f"CC={named}: {error}") from error
    for program, *options in choices:
        if found := shutil.which(program):
            return (found, *options)
    cause = f'CC names "{named}", which is not a program' if named else "no C compiler was found"
    raise SeqtuneError(f"{cause}. Install one, such as with: apt install gcc")


@cache
def target_flags(compiler: tuple[str, ...]) -> tuple[str, ...]:
    """Those that select this CPU's instructions, unless the compiler's own options do."""
    if not any(option.startswith(("-march=", "-mcpu=")) for option in compiler):
        for flag in ("-march=native", "-mcpu=native"):
            if _run([*compiler, flag, "-E", "-x", "c", os.devnull]).returncode == 0:
                return (flag,)
    return ()


@cache
def openmp_flags(compiler: tuple[str, ...]) -> tuple[str, ...]:
    probe = "void probe(void) {\n#pragma omp parallel\n    probe();\n}\n"
    try:
        compile_c(compiler, probe, ["-shared", "-fPIC", "-fopenmp"], ".so")
    except CompileError as error:
        raise SeqtuneError(
            f"{compiler[0]} cannot build OpenMP code. Set CC to GCC, or give Clang its runtime "
            "with: apt install libomp-dev"
        ) from error
    return ("-fopenmp",)


def compile_c(
    compiler: tuple[str, ...],
    source: str,
    flags: Sequence[str],
    suffix: str = "",
    language: str = ".c",
) -> Path:
    """The compiler's output. Beside it lie the source, whose suffix is `language`, and as .log
    anything that the compiler said."""
    key = repr((source, tuple(flags), compiler, _version(compiler), _cpu()))
    folder = cache_folder()
    output = folder / (hashlib.sha256(key.encode()).hexdigest()[:32] + suffix)
    if output.exists() and output.stat().st_size:
        return output
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as private:
            text = Path(private, "kernel" + language)
            text.write_text(source)
            _compile(compiler, text, flags, output)
    except OSError as error:
        raise SeqtuneError(
            f"{folder}: compiled code cannot be kept here: {error.strerror}. "
            "Set SEQTUNE_CACHE to another folder."
        ) from error
    return output


def _compile(compiler: tuple[str, ...], text: Path, flags: Sequence[str], output: Path) -> None:
    made = text.with_suffix(output.suffix)
    result = _run([*compiler, str(text), "-o", str(made), *flags])
    kept = text.replace(output.with_suffix(text.suffix))
    if result.returncode or not made.exists():
        said = "\n".join(result.stderr.strip().splitlines()[:8])
        if os.strerror(errno.ENOSPC) in result.stderr and not shutil.disk_usage(kept).free:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        raise CompileError(f"{kept}: {compiler[0]} failed:\n{said}")
    if result.stderr or result.stdout:
        write_atomically(output.with_suffix(".log"), result.stdout + result.stderr)
    made.replace(output)


def _run(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT,
        )
    except OSError as error:
        raise SeqtuneError(f"{command[0]}: cannot be run: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise SeqtuneError(f"{command[0]} did not finish in {_TIME_LIMIT} s") from error


@cache
def _version(compiler: tuple[str, ...]) -> str:
    return _run([*compiler, "--version"]).stdout


@cache
def _cpu() -> str:
    """What -march=native depends on. Machines that share a home folder share the cache."""
    try:
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        return repr(platform.uname())
    facts = [line for line in first.splitlines() if line.startswith(_CPU_FIELDS)]
    return "\n".join([platform.machine(), *facts])
