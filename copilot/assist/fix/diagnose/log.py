"""The problems that a failure's log reports."""

from copilot.assist.fix.diagnose.types import Frame, Problem
from copilot.assist.fix.references import references
from copilot.assist.fix.situation import Situation
from copilot.context.digest import plain_headline


def problems(situation: Situation) -> list[Problem]:
    """The cause comes first. Empty only when nothing was printed."""
    return situation.once(_read)


def _read(situation: Situation) -> list[Problem]:
    error = situation.failure.error
    stack = [Frame(one.source.path, None if one.line is None else one.line + 1) for one in references(situation)]
    message = plain_headline(error, situation.cwd)
    return [Problem(error.kind, message, stack=tuple(stack), detail=error.text)] if message else []
