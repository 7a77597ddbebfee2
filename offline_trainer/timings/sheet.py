"""What a format's reader makes of one file."""

from dataclasses import dataclass

from offline_trainer.tables import Table


@dataclass(frozen=True)
class Sheet:
    """A timings table, and whatever else the file says about its kernel."""

    table: Table
    kernel: str = ""  # its name
    tunables: tuple[str, ...] | None = None  # None: the file does not tell them from the sizes
    key: tuple[str, ...] = ()  # the columns that the caller chose: sizes, and variants
    variants: tuple[str, ...] = ()  # those of `key` that are variants even if they are numbers
    unnamed: tuple[object, ...] = ()  # more of the key, the same for all rows, with no names
    usual_names: tuple[str, ...] = ()  # for `unnamed`, where the user gives none
    folder: str | None = None  # where the file lies
