"""The `nmt` command, assembled from each package's verbs."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

import nmt_export.commands
import nmt_model.commands
import nmt_model.importers.commands
import nmt_serving.commands
from nmt_model.errors import NmtError
from nmt_model.runtime.process import silence_native_logs, unwind_on_termination


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _Parser(prog="nmt", description="Train, export and run translation models.")
    parser.add_argument("--version", action="version", version=version("nmt-model"))
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    for package in (nmt_serving, nmt_model, nmt_model.importers, nmt_export):
        package.commands.add_verbs(verbs)
    options = parser.parse_args(arguments)
    silence_native_logs()
    unwind_on_termination()
    try:
        return options.run(options) or 0
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except NmtError as error:
        print(f"nmt: {error}", file=sys.stderr)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        print(f"nmt: {cause}", file=sys.stderr)
    except KeyboardInterrupt as interrupt:
        print(f"nmt: {str(interrupt) or 'interrupted'}", file=sys.stderr)
        return 130
    return 1


if __name__ == "__main__":
    sys.exit(main())
