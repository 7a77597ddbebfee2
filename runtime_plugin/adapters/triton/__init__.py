"""Triton. `seqtune.triton` has the public names."""
