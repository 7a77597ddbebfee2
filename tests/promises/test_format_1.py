"""Files of format 1 keep opening, and keep their answers. Never write these fixtures again."""

import json
from pathlib import Path

import pytest

from offline_trainer import train
from runtime_plugin import Machine, Model

FOLDER = Path(__file__).with_name("format_1")
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("engine", ["native", "onnxruntime"])
@pytest.mark.parametrize("name", ANSWERS)
def test_a_stored_model_gives_its_answers(name, engine):
    model = Model.load(FOLDER / name, engine)
    for case in ANSWERS[name]:
        tuner = model.bind(Machine.load(FOLDER / case["machine"]), case["variant"])
        assert tuner.decide(**case["sizes"]).to_dict() == case["decision"]
        search = tuner.search(**case["sizes"])
        search.tell(search.ask(), 1.0)
        assert tuner.check(search.ask(), **case["sizes"])


def test_stored_kernels_machines_and_timings_still_train():
    model = train(FOLDER / "flat.toml", FOLDER / "timings.csv", learner="forest")
    decision = model.bind(FOLDER / "cpu.toml", {"wide": 1}).decide(n=4096)
    assert decision.tunables == {"block": 32, "schedule": "static"}
