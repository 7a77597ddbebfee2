"""What programs that link the library rely on."""

import re
import tomllib
from pathlib import Path

import pytest
from toolchain import INCLUDE, ROOT, STRICT, need, run

from runtime_plugin._native import ffi, lib

HERE = Path(__file__).parent
PINNED = (HERE / "symbols.txt").read_text().split()


def symbols(*arguments):
    need("nm")
    lines = run("nm", "--portability", *arguments).splitlines()
    return sorted(line.split()[0].partition("@")[0] for line in lines if not line.endswith(":"))


@pytest.mark.parametrize(
    ("compiler", "standard"), [("cc", "c99"), ("cc", "c17"), ("c++", "c++11"), ("c++", "c++20")]
)
def test_layouts_and_constants(installed, tmp_path, compiler, standard):
    need(compiler)
    source = (f"-std={standard}", "-x", standard.rstrip("0123456789"), HERE / "layout.c")
    library = ("-x", "none", installed / "lib/libseqtune.a", "-lm")
    run(compiler, *STRICT, f"-I{INCLUDE}", *source, *library, "-o", tmp_path / "layout")
    run(tmp_path / "layout")


def test_the_header_declares_the_pinned_symbols():
    header = "".join(path.read_text() for path in INCLUDE.glob("*.h"))
    assert sorted(re.findall(r"SEQTUNE_API [^;(]*?(seqtune_\w+)\(", header)) == PINNED


@pytest.mark.parametrize(("library", "table"), [("so", "--dynamic"), ("a", "--extern-only")])
def test_only_the_headers_symbols_are_exported(installed, library, table):
    assert symbols("--defined-only", table, installed / f"lib/libseqtune.{library}") == PINNED


def test_the_library_needs_only_libc_and_libm(installed):
    need("objdump")
    headers = run("objdump", "--private-headers", installed / "lib/libseqtune.so")
    assert re.findall(r"SONAME +(\S+)", headers) == [f"libseqtune.so.{lib.SEQTUNE_ABI_VERSION}"]
    assert set(re.findall(r"NEEDED +(\w+)", headers)) <= {"libc", "libm", "ld"}


def test_the_library_cannot_abort_print_or_use_a_thread_library(installed):
    imported = symbols("--undefined-only", "--dynamic", installed / "lib/libseqtune.so")
    assert "malloc" in imported
    banned = re.compile(
        r"_*(abort|exit|assert.*|raise|v?f?printf.*|f?puts|fwrite|perror|std(out|err)"
        r"|pthread_.*|thrd_.*|mtx_.*|fork|strto[df]|atof|.*scanf|setlocale|s?rand)"
    )
    assert list(filter(banned.fullmatch, imported)) == []


def test_the_library_and_the_package_have_one_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert ffi.string(lib.seqtune_version()).decode() == project["version"]
