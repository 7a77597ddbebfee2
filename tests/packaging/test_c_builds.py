"""An outside project builds against the library in each way, and agrees with the command line."""

import shlex
import shutil

import pytest
from toolchain import ROOT, STRICT, cmake_build, need, run

EXAMPLE = ROOT / "examples/c_runtime"
MACHINE = EXAMPLE / "two_gpus.m"


@pytest.fixture
def agrees(seqtune):
    def check(program, machine=MACHINE, env=None):
        sizes = ("m=2048", "n=2048", "k=2048")
        wanted = seqtune("map", "matmul", *sizes, "--machine", machine, "--format", "sequoia").out
        assert wanted.count("instance ") == 4
        arguments = [] if machine == "host" else [machine]
        assert run(program, 2048, 2048, 2048, *arguments, env=env) == wanted
        libraries = run("ldd", program, env=env)
        assert "libpython" not in libraries
        return libraries

    return check


def compiled(folder, flags):
    program = folder / "map_matmul"
    run("cc", "-std=c99", *STRICT, EXAMPLE / "map_matmul.c", *shlex.split(flags), "-o", program)
    return program


@pytest.mark.parametrize("target", ["seqtune", "static"])
def test_find_package(installed, tmp_path, agrees, target):
    lists = shutil.copytree(EXAMPLE, tmp_path / "source") / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("seqtune::seqtune", f"seqtune::{target}"))
    build = cmake_build(lists.parent, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={installed}")
    assert ("libseqtune.so.1" in agrees(build / "map_matmul")) == (target == "seqtune")


def test_pkg_config(installed, tmp_path, agrees):
    need("pkg-config")
    env = {"PKG_CONFIG_PATH": installed / "lib/pkgconfig", "LD_LIBRARY_PATH": installed / "lib"}
    agrees(compiled(tmp_path, run("pkg-config", "--cflags", "--libs", "seqtune", env=env)), env=env)
    flags = run("pkg-config", "--static", "--cflags", "--libs", "seqtune", env=env)
    assert run(compiled(tmp_path, f"-static {flags}"), 64, 64, 64).count("instance ") == 4


@pytest.mark.parametrize("static", [[], ["--static"]], ids=["shared", "static"])
def test_seqtune_config(seqtune, tmp_path, agrees, static):
    program = compiled(tmp_path, seqtune("config", "--cflags", "--libs", *static).out)
    assert ("libseqtune.so.1" in agrees(program)) == (not static)
    agrees(program, "host")


def test_find_package_finds_the_copy_in_the_wheel(seqtune, tmp_path, agrees):
    prefix = seqtune("config", "--prefix").out.strip()
    agrees(cmake_build(EXAMPLE, tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}") / "map_matmul")


def test_c_writes_the_same_mapping_for_the_published_machine(
    installed, tmp_path, agrees, shared_data
):
    flags = shlex.join([f"-I{installed}/include", f"{installed}/lib/libseqtune.a", "-lm"])
    agrees(compiled(tmp_path, flags), shared_data / "sequoia/cuda.m")


def test_add_subdirectory_with_no_bundled_models(tmp_path):
    (tmp_path / "main.c").write_text(
        "#include <seqtune.h>\n"
        "int main(void) {\n"
        "    seqtune_model *model;\n"
        '    seqtune_status status = seqtune_model_load_builtin("matmul", NULL, &model, NULL);\n'
        "    return status != SEQTUNE_UNKNOWN_NAME || seqtune_builtin_name(0);\n"
        "}\n"
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\n"
        "project(outside C)\n"
        f'add_subdirectory("{ROOT}" seqtune EXCLUDE_FROM_ALL)\n'
        "add_executable(main main.c)\n"
        "target_link_libraries(main seqtune::static)\n"
    )
    run(cmake_build(tmp_path, tmp_path / "build", "-DSEQTUNE_BUILTIN_MODELS=OFF") / "main")
