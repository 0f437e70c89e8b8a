"""What speaks against a passage. Every kind of evidence gives clues of this one form."""

from dataclasses import dataclass
from enum import Enum, auto

from copilot.assist.fix.suspects.passages import Passage


class Signal(Enum):
    """Those that tell the user most come first."""

    # A compiler, a linter or a parser points at it.
    ERROR = auto()
    # Something is missing, and belongs here.
    ABSENCE = auto()
    # It uses a name that the error says is missing.
    USE = auto()
    STACK = auto()
    # It uses what a change altered, or lists the like of what a change added.
    LEFT_BEHIND = auto()
    # A change touched it.
    CHANGE = auto()
    # The error names this function.
    NAMED = auto()
    # It declares something that the error or the failing line names.
    DECLARATION = auto()
    # The log names it in passing.
    NOTE = auto()
    # Failing tests ran it, and few passing ones did.
    COVERAGE = auto()
    # The failing code leads to it.
    CALLS = auto()
    # Changed code uses it.
    RELIED_ON = auto()
    # A failing test ran it.
    RAN = auto()
    # It shares rare words with the failure.
    WORDS = auto()


@dataclass(frozen=True)
class Clue:
    signal: Signal
    passage: Passage
    # From 0 to 1.
    strength: float
    # A clause for the user.
    why: str
    # Where in the passage, if it can tell.
    line: int | None = None
