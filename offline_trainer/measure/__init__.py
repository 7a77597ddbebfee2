"""Timing kernels: `run` for one decision, and `collect` for a table to train on."""
