"""`import seqtune`."""

import sys

import pytest
from toolchain import run

import offline_trainer
import runtime_plugin
import seqtune


def test_it_has_every_public_name():
    for package in (runtime_plugin, offline_trainer):
        for name in package.__all__:
            assert getattr(seqtune, name) is getattr(package, name) and name in dir(seqtune)
    assert seqtune.__version__.count(".") == 2
    with pytest.raises(AttributeError, match="no attribute 'trian'"):
        _ = seqtune.trian


def test_importing_it_loads_only_the_runtime():
    code = "from seqtune import *; import seqtune.triton, sys; print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", code).split())
    assert "runtime_plugin" in loaded
    assert not loaded & {"offline_trainer", "numpy", "triton", "torch"}


def test_with_no_trainer_it_says_how_to_install_one(monkeypatch):
    monkeypatch.setitem(sys.modules, "offline_trainer", None)
    with pytest.raises(ModuleNotFoundError, match=r"seqtune.train needs the trainer.*pip install"):
        from seqtune import train  # noqa: F401
    assert "train" not in dir(seqtune)
