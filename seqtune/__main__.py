"""The `seqtune` command: the trainer's where that is installed, and otherwise `config` alone."""

import sys
from importlib.util import find_spec

from seqtune import _INSTALL_THE_TRAINER, __version__


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["config"]:
        from runtime_plugin.c_library import config

        config(arguments[1:])
    elif find_spec("offline_trainer"):
        from offline_trainer import cli

        cli.main()
    elif arguments == ["--version"]:
        print(f"seqtune, version {__version__}")
    else:
        wants_help = arguments in ([], ["-h"], ["--help"])
        print(
            "seqtune: all commands but config need the trainer, and only seqtune-runtime is "
            f"installed. {_INSTALL_THE_TRAINER}",
            file=sys.stdout if wants_help else sys.stderr,
        )
        sys.exit(0 if wants_help else 2)


if __name__ == "__main__":
    main()
