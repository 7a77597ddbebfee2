"""Each distribution works outside the checkout: from an sdist's wheel, from a git URL, and
installed over the other. SEQTUNE_DIST names the folder that `make wheels` filled."""

import ast
import re
import sys
import sysconfig
import tomllib
from importlib.metadata import packages_distributions
from zipfile import ZipFile

import pytest
from installs import CLEAN, Environment, built
from toolchain import ROOT, need, run

import seqtune

SOURCES = {"seqtune": ROOT, "seqtune-runtime": ROOT / "runtime_plugin"}
UNOPTIMISED = {**CLEAN, "SKBUILD_CMAKE_BUILD_TYPE": "None"}  # it compiles several times as fast


@pytest.fixture(scope="module")
def wheels():
    return {name: built(f"{name.replace('-', '_')}-*.whl") for name in SOURCES}


def pip(environment, *arguments):
    run(sys.executable, "-m", "pip", "--python", environment.python, *arguments, env=CLEAN)


def with_wheels(folder, *wheels):
    environment = Environment(sys.executable, folder)
    for wheel in wheels:
        pip(environment, "install", "--no-deps", "--no-compile", wheel)
    # The dependencies are borrowed. An editable seqtune among them stays hidden.
    (environment.packages / "borrowed.pth").write_text(sysconfig.get_path("platlib"))
    return environment


def test_the_runtime_alone_works_and_says_how_to_get_the_trainer(wheels, tmp_path):
    environment = with_wheels(tmp_path, wheels["seqtune-runtime"])
    environment.check_runtime()
    assert "pip install ." in environment.complaint("seqtune", "train", "times.csv")
    assert "pip install ." in environment.complaint("python", "-c", "from seqtune import train")


def test_the_runtime_has_the_whole_wheels_files_less_the_trainer(wheels):
    def files(name):
        return {path for path in ZipFile(wheels[name]).namelist() if ".dist-info/" not in path}

    shared = {path for path in files("seqtune") if not path.startswith("offline_trainer/")}
    assert files("seqtune-runtime") == shared
    for wheel in wheels.values():
        assert any(path.endswith("/licenses/LICENSE") for path in ZipFile(wheel).namelist())


@pytest.mark.parametrize("order", [1, -1], ids=["runtime last", "runtime first"])
def test_both_together_work_in_either_order(wheels, tmp_path, order):
    with_wheels(tmp_path, *list(wheels.values())[::order]).check_trainer()


def test_after_uninstalling_the_runtime_the_trainer_names_the_cure(wheels, tmp_path):
    environment = with_wheels(tmp_path, *wheels.values())
    pip(environment, "uninstall", "--yes", "seqtune-runtime")
    complaint = environment.complaint("python", "-c", "import offline_trainer")
    assert "pip install --force-reinstall --no-deps ." in complaint
    pip(environment, "install", "--force-reinstall", "--no-deps", "--no-compile", wheels["seqtune"])
    environment.check_runtime()


@pytest.mark.parametrize(
    ("fragment", "job"),
    [("", Environment.check_trainer), ("#subdirectory=runtime_plugin", Environment.check_runtime)],
    ids=SOURCES,
)
@pytest.mark.usefixtures("wheels")  # so it runs only where a release is tested
def test_from_a_git_url(tmp_path, fragment, job):
    need("git")
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    build = (sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation")
    url = f"git+{ROOT.as_uri()}{fragment}"
    run(*build, "--no-cache-dir", url, cwd=tmp_path, env=UNOPTIMISED)
    job(with_wheels(tmp_path, *tmp_path.glob("*.whl")))


def project(name):
    return tomllib.loads((SOURCES[name] / "pyproject.toml").read_text())["project"]


def test_the_two_projects_agree():
    whole, runtime = map(project, SOURCES)
    assert whole["version"] == runtime["version"] == seqtune.__version__
    assert whole["scripts"] == runtime["scripts"]
    assert set(runtime["dependencies"]) < set(whole["dependencies"])


@pytest.mark.parametrize(
    ("name", "package"), [("seqtune", "offline_trainer"), ("seqtune-runtime", "runtime_plugin")]
)
def test_every_import_is_declared(name, package):
    def plain(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    extras = project(name)["optional-dependencies"].values()
    declared = {plain(each) for group in (project(name)["dependencies"], *extras) for each in group}
    imported = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    # The adapters use their caller's Triton and PyTorch, and dask[distributed] brings the third.
    imported -= {*sys.stdlib_module_names, "triton", "torch", "distributed"}
    homes = packages_distributions()
    assert {
        module
        for module in imported - {"runtime_plugin", package}
        if not declared & {plain(home) for home in homes.get(module, [module])}
    } == set()
