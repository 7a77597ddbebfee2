"""From a fitted scikit-learn regressor to a checked, sealed ONNX file."""

from offline_trainer.export.container import pack_floats, seal
from offline_trainer.export.conversion import export_graph
from offline_trainer.export.engines import check_engines, runs_natively

__all__ = ["check_engines", "export_graph", "pack_floats", "runs_natively", "seal"]
