"""`shco`: parse the arguments, load only the command that was asked for, and report how it ended."""

import importlib
import os
import sys

from copilot.cli.arguments import parse_arguments
from copilot.cli.report import report
from copilot.core.errors import EXIT_INTERRUPTED, CopilotError, from_os_error
from copilot.core.outcome import Outcome


def run(words: list[str]) -> int:
    as_json = "--json" in words
    try:
        arguments = parse_arguments(words)
        as_json = arguments.json
        module, _, function = arguments.handler.partition(":")
        result: Outcome | int = getattr(importlib.import_module(f"copilot.cli.{module}"), function)(arguments)
    except CopilotError as error:
        result = Outcome.of_error(error)
    except BrokenPipeError:
        raise
    except OSError as error:
        result = Outcome.of_error(from_os_error(error))
    except KeyboardInterrupt:
        result = Outcome("Interrupted.", {}, "fail", EXIT_INTERRUPTED, "interrupted")
    # A bare exit code means that the daemon has already reported.
    return result if isinstance(result, int) else report(result, as_json=as_json)


def main() -> None:
    try:
        sys.exit(run(sys.argv[1:]))
    except BrokenPipeError:
        os._exit(EXIT_INTERRUPTED)
