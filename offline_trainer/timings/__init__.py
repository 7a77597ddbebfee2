"""Timings, from tables and from other tuners' files, as one clean table."""

from offline_trainer.timings.machines import Machines
from offline_trainer.timings.reading import Timings, read_timings
from offline_trainer.timings.sources import Data, Key, split_arguments

__all__ = ["Data", "Key", "Machines", "Timings", "read_timings", "split_arguments"]
