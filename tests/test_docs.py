"""Runs the examples in the README and in docs/.

A page's blocks run in order, in a folder that holds only a copy of examples/. `sh` blocks run in
bash, and `python` blocks share one namespace. A `c` or `cpp` block is compiled against the library,
and is run if it has a `main`. A `c` block must also be C++. A block of any language that begins
with the comment `# file: NAME` or `// file: NAME` is written to that file instead of being run.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from toolchain import INCLUDE, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
WARNINGS = ("-Wall", "-Wpedantic", "-Werror")
FILE = re.compile(r"(?:#|//|/\*) *file: *([^\s*]+).*\n")


def check_syntax(code, language):
    compiler = ("cc", "-std=c11") if language == "c" else ("c++", "-std=c++17")
    header = ("-include", "seqtune.h", f"-I{INCLUDE}")
    run(
        *compiler,
        *WARNINGS,
        "-Wno-unused",
        *header,
        "-fsyntax-only",
        "-x",
        language,
        "-",
        input=code,
    )


def run_c(code, source):
    is_c = source.suffix == ".c"
    if not re.search(r"\bmain\(", code):
        return check_syntax(code, "c" if is_c else "c++")
    source.write_text(code)
    flags = shlex.split(run("seqtune", "config", "--cflags", "--libs"))
    compiler = ("cc", "-std=c11") if is_c else ("c++", "-std=c++17")
    run(*compiler, *WARNINGS, source, *flags, "-lm", "-pthread", "-o", source.with_suffix(""))
    return run(source.with_suffix("").absolute())


def run_page(page):
    """Runs in a process of its own, since examples may change anything in it."""
    text, namespace = page.read_text(), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block[2], textwrap.dedent(block[3])
        line = text.count("\n", 0, block.start()) + 1
        print(f"--- {page.name}, line {line}", file=sys.stderr, flush=True)
        if language == "c":
            check_syntax(code, "c++")
        if named := FILE.match(code):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(code[named.end() :])
        elif language in ("sh", "bash"):
            subprocess.run(["bash", "-e", "-o", "pipefail", "-c", code], check=True)
        elif language == "python":
            exec(compile("\n" * line + code, page, "exec"), namespace)
        elif language in ("c", "cpp"):
            run_c(code, Path(f"../line_{line}.{language}"))


def run_in_new_folder(page, tmp_path):
    folder = tmp_path / "page"
    shutil.copytree(ROOT / "examples", folder / "examples")
    imports = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    run(
        sys.executable, __file__, page, cwd=folder, env={"PYTHONPATH": imports, "MPLBACKEND": "agg"}
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_run(page, tmp_path):
    run_in_new_folder(page, tmp_path)


@pytest.mark.parametrize(
    "block",
    [
        "sh\nfalse | true\ntrue",
        "python\nassert 0",
        "c\nint main(void) { return 1; }",
        "c\nint x = y;",
        "c\nint *only_c = (int[]){1};",
        "cpp\nint main() { return 1; }",
    ],
)
def test_a_broken_example_is_noticed(block, tmp_path):
    (tmp_path / "page.md").write_text(f"Text.\n\n```{block}\n```\n")
    with pytest.raises(AssertionError, match=r"page\.md, line 3"):
        run_in_new_folder(tmp_path / "page.md", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [link for link in links if not (page.parent / link).exists()] == []


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
