from pathlib import Path

import pytest

TIMINGS = Path(__file__).parents[1] / "promises" / "format_1" / "timings.csv"


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "scheduler_port": 0}
    with distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as running:
        yield running


def on_both(seqtune, cluster, *arguments):
    """Yields after the command has run here, and again after it has run on the cluster."""
    yield seqtune(*arguments)
    before = cluster.scheduler.n_tasks
    outcome = seqtune(*arguments, "--scheduler", cluster.scheduler_address)
    assert cluster.scheduler.n_tasks > before
    yield outcome


def test_labels_from_a_cluster_give_the_same_model(seqtune, cluster, tmp_path):
    output = tmp_path / "model.onnx"
    arguments = ("train", "saxpy", "--learner", "linear", "--effort", 0.07, "-o", output)
    here, there = [output.read_bytes() for _ in on_both(seqtune, cluster, *arguments)]
    assert here == there


def test_folds_on_a_cluster_give_the_same_shares(seqtune, cluster):
    kernel = TIMINGS.with_name("flat.toml")
    here, there = on_both(seqtune, cluster, "evaluate", kernel, TIMINGS, "--learner", "linear")
    assert here.status == 0
    assert here.out == there.out
