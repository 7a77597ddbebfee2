"""Other tuners' JSON files."""

from offline_trainer.timings.sheet import Sheet


def parse_json(path: str, content: bytes) -> Sheet | None:
    return None
