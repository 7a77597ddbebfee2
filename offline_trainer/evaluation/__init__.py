"""How close a model comes to the optimum on cases that it was not trained on."""

from offline_trainer.evaluation.evaluating import evaluate
from offline_trainer.evaluation.result import CaseResult, Evaluation, Summary

__all__ = ["CaseResult", "Evaluation", "Summary", "evaluate"]
