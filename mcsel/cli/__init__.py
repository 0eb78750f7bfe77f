"""The command line. Commands import what they need only when they run, so that help appears at once."""

import errno
import sys
from importlib import import_module

from mcsel.base.errors import InputError
from mcsel.base.processes import tolerate_any_character
from mcsel.cli.arguments import build_parser


def main(arguments: list[str] | None = None) -> None:
    tolerate_any_character(sys.stdout)
    options = vars(build_parser().parse_args(arguments))
    module, _, function = options.pop("handler").partition(":")
    try:
        sys.exit(getattr(import_module(f"mcsel.cli.{module}"), function)(**options))
    except InputError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        sys.stdout = None
        sys.exit(141)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = " Free some space and run the same command again; finished blocks are kept." if full else ""
        sys.exit(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.{advice}")
